# What the probe makes of launchers' variables. MPI itself reads none of these.
function(launched name expected)
  hta_add_test(launcher.${name} program "${CMAKE_COMMAND}" -E env ${ARGN} $<TARGET_FILE:probe> --json)
  set_tests_properties(launcher.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

set(alone "the launcher started 4 tasks, but MPI sees only this one")
launched(srun_without_pmi "${alone}" SLURM_STEP_NUM_TASKS=4)
launched(other_mpiexec "${alone}" MPI_LOCALNRANKS=4 PMI_SIZE=4)
set(verified "\"verified\": ?true")
launched(independent "${verified}" SLURM_STEP_NUM_TASKS=4 HTA_EXECUTOR=tbb)
# Open MPI would abort if it were started here.
launched(interactive "${verified}" SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 SLURM_PTY_PORT=1 PMIX_RANK=0
  OMPI_MCA_pml=missing)
