hta_add_program(hta-heat SOURCES main.cpp LIBRARIES hta::hdf5)

hta_add_program_test(heat.heat1d PROGRAM hta-heat ARGS --kernel heat1d --size 1003 --tile 50 ON tbb 3)
hta_add_program_test(heat.heat2d PROGRAM hta-heat ARGS --kernel heat2d --size 101 --tile 7)
hta_add_program_test(heat.heat3d PROGRAM hta-heat ARGS --kernel heat3d --size 29 --tile 2 ON tbb 2)
hta_add_program_test(heat.jacobi2d PROGRAM hta-heat
  ARGS --kernel jacobi2d --size 50 --tile 4 --no-fuse ON tbb 3)
hta_add_program_test(heat.7point3d PROGRAM hta-heat
  ARGS --kernel 7point3d --size 5 --steps 3 --tile 2 ON serial 6)
hta_add_program_test(heat.contain PROGRAM hta-heat
  ARGS --size 101 --tile 7 --contain 5 ON tbb 3)
if(HTA_BUILD_TESTS)
  hta_add_test(heat.killed program "${PROJECT_SOURCE_DIR}/tests/faults/kill_and_restart" 3
    $<TARGET_FILE:hta-heat> ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
  hta_add_test(heat.release program "${PROJECT_SOURCE_DIR}/tests/faults/resume_release"
    $<TARGET_FILE:hta-heat> ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
endif()
hta_add_failure_test(heat.size PROGRAM hta-heat
  ARGS --kernel heat3d --size 10000000 EXIT 2 MESSAGE "--size 10000000" ON tbb)
hta_add_dry_run_test(heat.dry PROGRAM hta-heat ARGS --size 60 --steps 5 --tile 4 ON 6)
