hta_add_program(hta-imaging SOURCES main.cpp LIBRARIES hta::compress)

hta_add_program_test(imaging PROGRAM hta-imaging ARGS --size 75 --tile 13 ON serial tbb 2 3 6
  EXPECT compression 4 100 image_error 1e-9 1e-3)
hta_add_program_test(imaging.lossless PROGRAM hta-imaging ARGS --size 64 --tolerance 0 ON tbb
  EXPECT image_error 0 1e-11)
hta_add_failure_test(imaging.tolerance PROGRAM hta-imaging
  ARGS --tolerance -1 EXIT 2 MESSAGE "--tolerance lies between" ON tbb)
hta_add_failure_test(imaging.size PROGRAM hta-imaging
  ARGS --size 1000000 EXIT 2 MESSAGE "--size 1000000" ON tbb)
