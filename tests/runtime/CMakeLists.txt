hta_add_unit_test(runtime SOURCES runtime_test.cpp LIBRARIES hta::compress DISTRIBUTED RACES)

# As after a plain MPI_Init, where only the program's thread may call MPI.
hta_add_test(runtime.mpi_single unit ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
  $<TARGET_FILE:test-runtime> "[distributed]")
set_property(TEST runtime.mpi_single APPEND PROPERTY
  ENVIRONMENT ASAN_OPTIONS=detect_leaks=0 HTA_TEST_MPI_SINGLE=1)
