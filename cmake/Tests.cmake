# Functions that declare tests. Labels choose what each preset runs:
#   unit     Catch2 suites, built by the target hta_unit_tests
#   races    those of them that also run under ThreadSanitizer, built by hta_race_tests
#   program  runs of the examples, built by hta_programs
#   project  headers, diagnostics and the package, built by hta_project_tests

add_custom_target(hta_unit_tests)
add_custom_target(hta_race_tests)
add_custom_target(hta_project_tests)

# Other people's data, which tests may read when it is there.
cmake_path(SET HTA_SAMPLES_DIR NORMALIZE "${PROJECT_SOURCE_DIR}/../shared/samples")

# Open MPI settings for more ranks than cores, on one machine, possibly as root in a container.
set(hta_test_environment
  OMPI_ALLOW_RUN_AS_ROOT=1
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_pml=ob1
  OMPI_MCA_btl=self,vader
  OMPI_MCA_btl_vader_single_copy_mechanism=none
  OMPI_MCA_ess_singleton_isolated=1
  OMPI_MCA_odls_base_sigkill_timeout=0
  OPENBLAS_NUM_THREADS=1
  UBSAN_OPTIONS=print_stacktrace=1
  TSAN_OPTIONS=halt_on_error=1)

# hta_add_test(<name> <label> <command>...)
# Any command, with the settings above and a timeout. Exit code 77 means skipped.
function(hta_add_test name label)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "")
  add_test(NAME ${name} COMMAND ${arg_UNPARSED_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES
    LABELS "${label}" TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT "${hta_test_environment}")
endfunction()

# hta_add_unit_test(<name> SOURCES <file>... [LIBRARIES <target>...] [DISTRIBUTED] [RACES])
# A Catch2 suite. With DISTRIBUTED, its cases tagged [distributed] also run on 2, 3 and 6 MPI ranks.
function(hta_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "DISTRIBUTED;RACES" "" "SOURCES;LIBRARIES")
  set(target test-${name})
  hta_add_executable(${target} tests/bin
    SOURCES ${arg_SOURCES} LIBRARIES hta_test_support ${arg_LIBRARIES})
  add_dependencies(hta_unit_tests ${target})
  hta_add_test(${name} unit $<TARGET_FILE:${target}>)
  if(arg_RACES)
    add_dependencies(hta_race_tests ${target})
    set_property(TEST ${name} APPEND PROPERTY LABELS races)
  endif()
  if(arg_DISTRIBUTED)
    foreach(ranks 2 3 6)
      hta_add_test(${name}.ranks${ranks} unit ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
        $<TARGET_FILE:${target}> "[distributed]")
      # Open MPI leaks at exit, from plug-ins that it has already unloaded.
      set_property(TEST ${name}.ranks${ranks} APPEND PROPERTY
        ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
    endforeach()
  endif()
endfunction()

# hta_add_program_test(<name> PROGRAM <target> ARGS <argument>...
#                      [ON <executor>...] [EXPECT <field> <low> <high>...])
# The program verifies, with one digest, on each executor: serial, tbb, a number of ranks or tcp
# (by default serial tbb 2 3 6 tcp). EXPECT bounds fields of the JSON.
function(hta_add_program_test name)
  hta_add_script_test(${name} CheckProgram ${ARGN})
endfunction()

# hta_add_failure_test(<name> PROGRAM <target> ARGS <argument>... EXIT <code> MESSAGE <regex>
#                      [ON <executor>...])
# The program exits with the code and one line that matches, by default on tbb and on 3 ranks.
function(hta_add_failure_test name)
  hta_add_script_test(${name} CheckFailure ${ARGN})
endfunction()

# hta_add_dry_run_test(<name> PROGRAM <target> ARGS <argument>... [ON <ranks>...]
#                      [EXPECT <field> <low> <high>...])
# The tasks, messages and bytes_sent of the dry runs of all ranks add up to those of a real run, by
# default on 2, 3 and 6 ranks. For a field that depends on the data, EXPECT gives the range of the
# dry count in percent of the real one.
function(hta_add_dry_run_test name)
  hta_add_script_test(${name} CheckDryRun ${ARGN})
endfunction()

function(hta_add_script_test name script)
  if(NOT HTA_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "PROGRAM;EXIT;MESSAGE" "ARGS;ON;EXPECT")
  hta_add_test(${name} program "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:${arg_PROGRAM}>"
    "-DARGS=${arg_ARGS}" "-DEXECUTORS=${arg_ON}" "-DEXPECT=${arg_EXPECT}" "-DEXIT=${arg_EXIT}"
    "-DMESSAGE=${arg_MESSAGE}" "-DLAUNCHER=${MPIEXEC_EXECUTABLE};${MPIEXEC_NUMPROC_FLAG}"
    -P "${PROJECT_SOURCE_DIR}/cmake/checks/${script}.cmake")
endfunction()
