set(tce "${PROJECT_SOURCE_DIR}/examples/tce")
hta_add_unit_test(faults SOURCES faults_test.cpp "${tce}/fcidump.cpp" "${tce}/orbitals.cpp"
  "${tce}/occupation_search.cpp"
  LIBRARIES hta::hdf5 hta::compress DISTRIBUTED)
hta_add_test(faults.h5py unit
  "${CMAKE_CURRENT_SOURCE_DIR}/h5py_round_trip" $<TARGET_FILE:test-faults>)

hta_add_executable(test-mpi-host tests/bin SOURCES mpi_host.cpp LIBRARIES hta::mpi)
add_dependencies(hta_unit_tests test-mpi-host)

# add_host_test(<name> <thread level> <scenario>...)
function(add_host_test name)
  foreach(ranks 2 3)
    set(test mpi_host.${name}.ranks${ranks})
    hta_add_test(${test} unit ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
      $<TARGET_FILE:test-mpi-host> ${ARGN})
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
  endforeach()
endfunction()

foreach(level single funneled serialized multiple)
  add_host_test(${level} ${level} coexist exception finalize)
endforeach()
add_host_test(exit library exit)
add_host_test(static library static)
add_host_test(hosted_static single static)
