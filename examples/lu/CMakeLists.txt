hta_add_program(hta-lu SOURCES main.cpp LIBRARIES hta::linalg hta::tuning)
hta_add_program(hta-lu-recovery SOURCES recovery.cpp LIBRARIES hta::linalg)

set(data "${CMAKE_CURRENT_SOURCE_DIR}/data")

hta_add_program_test(lu.random PROGRAM hta-lu ARGS --size 211 --tile 32
  EXPECT residual 0 16 forward_error 0 1e-10)
hta_add_program_test(lu.tune PROGRAM hta-lu
  ARGS --size 150 --tune "${CMAKE_CURRENT_BINARY_DIR}/policy.json" ON 2 EXPECT trials 7 7 tile 32 512)
hta_add_program_test(lu.no-pivot PROGRAM hta-lu ARGS --size 211 --tile 32 --no-pivot ON tbb 3
  EXPECT forward_error 0 1e-13)
hta_add_program_test(lu.cholesky PROGRAM hta-lu ARGS --size 211 --tile 32 --cholesky ON tbb 3
  EXPECT forward_error 0 1e-13)
hta_add_program_test(lu.mixed PROGRAM hta-lu ARGS --size 211 --tile 32 --mixed ON tbb 3
  EXPECT forward_error 0 1e-10 iterations 2 6)

hta_add_program_test(lu.tournament PROGRAM hta-lu ARGS --size 211 --tile 8 --tournament
  EXPECT residual 0 16 forward_error 0 1e-10 growth 2 100)
hta_add_program_test(lu.qr PROGRAM hta-lu ARGS --size 300 --qr ON tbb 3 EXPECT forward_error 0 1e-10)
hta_add_program_test(lu.qr.tall PROGRAM hta-lu ARGS ${data}/line.mtx --rhs ${data}/line_values.mtx --qr
  --tile 1 ON tbb 2 EXPECT residual_norm 1.999999999999 2.000000000001 columns 2 2)
hta_add_program_test(lu.qr.complex PROGRAM hta-lu ARGS ${data}/sides.mtx --qr ON tbb
  EXPECT forward_error 0 1e-13)

hta_add_program_test(lu.sparse PROGRAM hta-lu ARGS ${data}/small.mtx --tile 1 --sparse ON tbb 3
  EXPECT forward_error 0 1e-13)

hta_add_program_test(lu.recovery PROGRAM hta-lu-recovery ARGS --tile 16 ON tbb 6 EXPECT retries 1 1)

hta_add_dry_run_test(lu.dry PROGRAM hta-lu ARGS --size 384 --tile 32 ON 2 6
  EXPECT bytes_sent 95 105)

hta_add_dry_run_test(lu.tournament.dry PROGRAM hta-lu ARGS --size 384 --tile 32 --tournament ON 6
  EXPECT bytes_sent 95 105)

function(lu_fails name code message)
  hta_add_failure_test(lu.${name} PROGRAM hta-lu EXIT ${code} MESSAGE "${message}" ARGS ${ARGN})
endfunction()

lu_fails(no-input 2 "file or --size" --tile 4 ON tbb)
lu_fails(unknown-flag 2 "--pivot" --size 4 --pivot ON tbb)
lu_fails(missing 2 "absent.mtx" ${data}/absent.mtx)
lu_fails(truncated 2 "truncated.mtx.*4" ${data}/truncated.mtx)
lu_fails(malformed 2 "malformed.mtx.*4.*one" ${data}/malformed.mtx ON tbb)
lu_fails(not-square 2 "not square: 3 x 2" ${data}/sides.mtx ON tbb)
lu_fails(wrong-sides 2 "has 3 rows" --size 4 --rhs ${data}/sides.mtx ON tbb)
lu_fails(too-large 2 "memory" --size 100000000)
lu_fails(unwritable 2 "absent/x.mtx" --size 4 --output ${data}/absent/x.mtx)
lu_fails(singular 1 "singular.*column 1" ${data}/zero_column.mtx --tile 1)
lu_fails(nan 1 "NaN.*column 1" ${data}/nan.mtx --tile 1)
lu_fails(zero-pivot 1 "zero pivot in column 0" ${data}/small.mtx --no-pivot ON tbb)
lu_fails(indefinite 1 "not positive definite.*column 0" ${data}/small.mtx --cholesky ON tbb)
lu_fails(hilbert 1 "singular to working precision" ${data}/hilbert.mtx ON tbb)

if(HTA_BUILD_TESTS)
  # Complex products run in OpenBLAS.
  hta_add_test(lu.address_limit program "${PROJECT_SOURCE_DIR}/tests/programs/check_address_limit"
    OpenBLAS $<TARGET_FILE:hta-lu> "${data}/small.mtx" --rhs "${data}/sides.mtx" --tile 1)
  hta_add_test(lu.files program "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:hta-lu>"
    "-DDATA=${data}" -P "${CMAKE_CURRENT_SOURCE_DIR}/CheckFiles.cmake")
endif()

if(EXISTS "${HTA_SAMPLES_DIR}/mtx")
  set(samples "${HTA_SAMPLES_DIR}/mtx")
  foreach(name west0479 young1c)
    hta_add_program_test(lu.${name} PROGRAM hta-lu ARGS ${samples}/${name}.mtx --tile 64)
  endforeach()
  foreach(name jpwh_991 bcsstk03 1138_bus gr_30_30 can___62)
    hta_add_program_test(lu.${name} PROGRAM hta-lu ARGS ${samples}/${name}.mtx --tile 48 ON tbb 2)
  endforeach()
  hta_add_program_test(lu.sparse.west0479 PROGRAM hta-lu ARGS ${samples}/west0479.mtx --tile 16 --sparse
    ON tbb 6)
  hta_add_program_test(lu.sparse.gr_30_30 PROGRAM hta-lu ARGS ${samples}/gr_30_30.mtx --tile 30 --sparse
    --cholesky ON tbb 3 EXPECT stored_bytes 600000 700000 forward_error 0 1e-12)
  hta_add_program_test(lu.tournament.west0479 PROGRAM hta-lu ARGS ${samples}/west0479.mtx --tile 16
    --tournament --sparse ON tbb 6)
  hta_add_program_test(lu.qr.lp_e226 PROGRAM hta-lu ARGS ${samples}/lp_e226.mtx --qr ON tbb 2
    EXPECT residual_norm 0 1e-9)
  lu_fails(plsk1919 1 "singular" ${samples}/plsk1919.mtx ON tbb)
  lu_fails(plsk1919.mixed 1 "singular" ${samples}/plsk1919.mtx --mixed ON tbb)
endif()
