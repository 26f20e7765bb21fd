hta_add_program(hta-affine SOURCES main.cpp)

hta_add_program_test(affine PROGRAM hta-affine ARGS --size 70 --tile 48 --order polygons
  ON serial tbb 2 3 6)
hta_add_program_test(affine.default PROGRAM hta-affine ARGS --size 300 ON tbb 2)
hta_add_failure_test(affine.order PROGRAM hta-affine
  ARGS --order circles EXIT 2 MESSAGE "--order is rectangles or polygons" ON tbb)
hta_add_failure_test(affine.size PROGRAM hta-affine
  ARGS --size 4000000000000000000 EXIT 2 MESSAGE "--size" ON tbb)
