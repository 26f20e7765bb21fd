hta_add_program(hta-kripke SOURCES main.cpp LIBRARIES hta::tuning)

set(coupled --zones 12,10,6 --groups 6 --quad 4:8 --legendre 3 --coupled)
set(moments EXPECT checked_by matches moments)
hta_add_program_test(kripke PROGRAM hta-kripke ARGS ${coupled} --gset 2 --zset 5,3,2 ${moments})
hta_add_program_test(kripke.DGZ PROGRAM hta-kripke
  ARGS ${coupled} --layout DGZ --dset 16 --tile 4 --block 0 ON serial 3 ${moments})
hta_add_program_test(kripke.procs PROGRAM hta-kripke
  ARGS ${coupled} --procs 3,2,1 --zset 1,2,9 ON 6 ${moments})
hta_add_failure_test(kripke.dset PROGRAM hta-kripke ARGS --dset 12 EXIT 2 MESSAGE "--dset 12")
hta_add_dry_run_test(kripke.dry PROGRAM hta-kripke ARGS ${coupled} --tile 3 --niter 2 ON 6)
if(HTA_BUILD_TESTS)
  hta_add_test(kripke.use program "${CMAKE_CURRENT_SOURCE_DIR}/check_use"
    $<TARGET_FILE:hta-kripke> ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
endif()
