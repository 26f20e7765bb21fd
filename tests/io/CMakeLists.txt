hta_add_unit_test(io SOURCES io_test.cpp LIBRARIES hta::tuning DISTRIBUTED)
# As compilers are by default. The standard's traits then count __float128 and __int128 as numbers.
set_target_properties(test-io PROPERTIES CXX_EXTENSIONS ON)

hta_add_executable(numpy-round-trip tests/bin SOURCES numpy_round_trip.cpp LIBRARIES hta::mpi)
target_compile_options(numpy-round-trip PRIVATE -O0)
add_dependencies(hta_project_tests numpy-round-trip)
set(round_trip "${CMAKE_CURRENT_SOURCE_DIR}/numpy_round_trip")
hta_add_test(numpy project "${round_trip}" $<TARGET_FILE:numpy-round-trip>)
hta_add_test(numpy.ranks3 project "${round_trip}"
  ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:numpy-round-trip>)
