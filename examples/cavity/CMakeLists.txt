hta_add_program(hta-cavity SOURCES main.cpp)

hta_add_program_test(cavity PROGRAM hta-cavity ARGS --size 13 --reynolds 10 --tile 2 ON serial tbb 2 3 6)
hta_add_program_test(cavity.32 PROGRAM hta-cavity ARGS --size 32 ON serial EXPECT u_min -0.2095 -0.2075)
hta_add_program_test(cavity.64 PROGRAM hta-cavity
  ARGS --output "${CMAKE_CURRENT_BINARY_DIR}/cavity.npy" ON tbb EXPECT u_min -0.21285 -0.21275)
hta_add_failure_test(cavity.reynolds PROGRAM hta-cavity
  ARGS --reynolds 0 EXIT 2 MESSAGE "--reynolds lies between" ON tbb)
hta_add_failure_test(cavity.size PROGRAM hta-cavity
  ARGS --size 100000000 EXIT 2 MESSAGE "--size 100000000" ON tbb)
