# hta-lu and hta-cg on badly scaled systems.

set(data "${CMAKE_CURRENT_SOURCE_DIR}/data")

function(solves name program solution)
  hta_add_test(scaling.${name} program "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:${program}>"
    "-DNAME=${name}" "-DARGS=${ARGN}" "-DSOLUTION=${solution}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/CheckSolution.cmake")
endfunction()

set(rod "20;30;40;50;60;70;80;90;100")
set(penalty ${data}/penalty1e30.mtx --rhs ${data}/penalty1e30_rhs.mtx)
foreach(program cg lu)
  solves(${program} hta-${program} "${rod}" ${penalty})
  solves(${program}.row_side hta-${program} "${rod}"
    ${data}/penalty1e30.mtx --rhs ${data}/penalty1e30_row.mtx --tile 4)
endforeach()
foreach(method cholesky mixed no-pivot)
  solves(lu.${method} hta-lu "${rod}" ${penalty} --${method})
endforeach()
solves(lu.rows hta-lu "1;1" ${data}/row_scaled.mtx)

# Equilibrated, the rod has the norm 2 and its inverse 16.
hta_add_program_test(scaling.lu.rcond PROGRAM hta-lu ARGS ${penalty} ON serial
  EXPECT rcond 0.03124 0.03126)
hta_add_program_test(scaling.lu.ranks PROGRAM hta-lu ARGS ${penalty} --cholesky --tile 2 ON serial 6)
hta_add_program_test(scaling.cg.ranks PROGRAM hta-cg ARGS ${penalty} --tile 2 ON serial 6
  EXPECT scaled_residual 0 1e-8)

hta_add_failure_test(scaling.cg.limit PROGRAM hta-cg ARGS ${penalty} --max-iterations 3 ON tbb
  EXIT 1 MESSAGE "did not converge.*scaled 0\\.")
hta_add_failure_test(scaling.lu.hidden PROGRAM hta-lu ON tbb
  ARGS ${data}/penalty_not_symmetric.mtx --cholesky EXIT 1 MESSAGE "needs a symmetric")
hta_add_failure_test(scaling.lu.lost PROGRAM hta-lu ARGS ${data}/column_scaled.mtx --tile 1
  EXIT 1 MESSAGE "lost in rounding")
hta_add_failure_test(scaling.lu.singular PROGRAM hta-lu ARGS ${data}/scaled_singular.mtx ON tbb
  EXIT 1 MESSAGE "singular")
