hta_add_executable(test-guides tests/bin SOURCES guides.cpp
  LIBRARIES hta::mpi hta::linalg hta::hdf5 hta::compress hta::tuning)
target_compile_options(test-guides PRIVATE -O0)
add_dependencies(hta_project_tests test-guides)
hta_add_test(manual.guides project
  ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:test-guides>)
hta_add_test(manual.snippets project "${CMAKE_CURRENT_SOURCE_DIR}/check_snippets")
