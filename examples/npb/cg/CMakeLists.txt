hta_add_program(hta-cg SOURCES main.cpp file_mode.cpp LIBRARIES hta_npb_common)

hta_add_program_test(cg.S PROGRAM hta-cg ARGS --class S --tile 300 EXPECT entries 78148 78148)
hta_add_program_test(cg.W PROGRAM hta-cg ARGS --class W ON tbb EXPECT entries 508402 508402)
hta_add_dry_run_test(cg.dry PROGRAM hta-cg ARGS --class S --tile 350 ON 3 6 EXPECT bytes_sent 99 101)

set(data "${CMAKE_CURRENT_SOURCE_DIR}/data")
hta_add_program_test(cg.file PROGRAM hta-cg ARGS ${data}/beam.mtx --rhs ${data}/load.mtx --tile 2
  --output ${CMAKE_CURRENT_BINARY_DIR}/deflection.mtx ON serial 3 EXPECT iterations 4 6)
hta_add_program_test(cg.hermitian PROGRAM hta-cg ARGS ${data}/hermitian.mtx ON tbb)

hta_add_failure_test(cg.not_square PROGRAM hta-cg ARGS ${data}/load.mtx EXIT 2 MESSAGE "not square")
hta_add_failure_test(cg.not_symmetric PROGRAM hta-cg ARGS ${data}/not_symmetric.mtx --tile 1
  EXIT 2 MESSAGE "not symmetric")
hta_add_failure_test(cg.indefinite PROGRAM hta-cg ARGS ${data}/indefinite.mtx --tile 1
  EXIT 1 MESSAGE "indefinite.*iteration.*residual")
hta_add_failure_test(cg.limit PROGRAM hta-cg ARGS ${data}/beam.mtx --max-iterations 2 ON tbb
  EXIT 1 MESSAGE "did not converge.*iteration 2.*residual")
hta_add_failure_test(cg.rhs_size PROGRAM hta-cg ARGS ${data}/hermitian.mtx --rhs ${data}/load.mtx
  ON tbb EXIT 2 MESSAGE "is 4 x 1, and 2 x 1 is wanted")
hta_add_failure_test(cg.output PROGRAM hta-cg ARGS ${data}/indefinite.mtx --output ${data}/none/x.mtx
  ON tbb EXIT 2 MESSAGE "cannot write")

if(EXISTS "${HTA_SAMPLES_DIR}")
  foreach(name bcsstk03 1138_bus gr_30_30)
    hta_add_program_test(cg.${name} PROGRAM hta-cg ARGS ${HTA_SAMPLES_DIR}/mtx/${name}.mtx
      ON serial 2 EXPECT residual 0 1e-8)
  endforeach()
endif()
