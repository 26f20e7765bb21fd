hta_add_program(hta-front SOURCES main.cpp)

set(small --size 75 --steps 300 --substeps 20 --tile 8)
hta_add_program_test(front PROGRAM hta-front ARGS ${small} ON serial tbb 2 3 6)
hta_add_program_test(front.anywhere PROGRAM hta-front ARGS ${small} --placement anywhere
  ON serial 2 3 6 tcp)
hta_add_failure_test(front.placement PROGRAM hta-front
  ARGS --placement nowhere EXIT 2 MESSAGE "--placement is fixed" ON tbb)
hta_add_failure_test(front.steps PROGRAM hta-front
  ARGS --size 64 --steps 1000 EXIT 2 MESSAGE "far walls" ON tbb)
