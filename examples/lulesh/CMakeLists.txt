hta_add_program(hta-lulesh SOURCES main.cpp LIBRARIES hta::hdf5)

set(known EXPECT checked_by matches reference)
hta_add_program_test(lulesh PROGRAM hta-lulesh ARGS -s 10 -i 10 --tile 1 ${known})
hta_add_program_test(lulesh.3 PROGRAM hta-lulesh ARGS -s 3 --tile 1 ON serial 6 ${known})
hta_add_program_test(lulesh.30 PROGRAM hta-lulesh ARGS -i 100 ON tbb 2 ${known})
hta_add_program_test(lulesh.60 PROGRAM hta-lulesh ARGS -s 60 -i 250 -r 1 -c 0 ON tbb 3 ${known})
hta_add_program_test(lulesh.1 PROGRAM hta-lulesh ARGS -s 1 ON tbb 2 EXPECT checked_by matches only)
hta_add_failure_test(lulesh.size PROGRAM hta-lulesh ARGS -s 1000000 EXIT 2 MESSAGE "--size 1000000" ON tbb)
hta_add_dry_run_test(lulesh.dry PROGRAM hta-lulesh ARGS -s 12 -i 3 --tile 2 ON 3)
if(HTA_BUILD_TESTS)
  hta_add_test(lulesh.use program "${CMAKE_CURRENT_SOURCE_DIR}/check_use"
    $<TARGET_FILE:hta-lulesh> ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
endif()
