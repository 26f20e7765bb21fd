hta_add_unit_test(linalg SOURCES linalg_test.cpp LIBRARIES hta::linalg DISTRIBUTED)

# After a plain MPI_Init, only the program's thread may move messages.
hta_add_test(linalg.mpi_single unit ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
  $<TARGET_FILE:test-linalg> "*twice with no wait")
set_property(TEST linalg.mpi_single APPEND PROPERTY
  ENVIRONMENT ASAN_OPTIONS=detect_leaks=0 HTA_TEST_MPI_SINGLE=1)
