if(NOT HTA_BUILD_EXAMPLES)
  return()
endif()

hta_add_executable(probe tests/bin SOURCES probe.cpp LIBRARIES hta_example_common)
target_compile_options(probe PRIVATE -O0)
add_dependencies(hta_project_tests probe)

hta_add_program_test(probe.report PROGRAM probe ARGS --size 010 --tile 3
  EXPECT size 10 10 tasks 16 1000 seconds 0 100 peak_rss_bytes 1e6 1e9)
hta_add_failure_test(probe.wrong PROGRAM probe ARGS --end wrong EXIT 1 MESSAGE "failed its check")
hta_add_failure_test(probe.task PROGRAM probe ARGS --end task EXIT 1 MESSAGE "the last row failed")
hta_add_failure_test(probe.one_rank PROGRAM probe ARGS --end last-rank EXIT 2 MESSAGE "two lines$")
hta_add_failure_test(probe.flag PROGRAM probe ARGS --sise 3 EXIT 2 MESSAGE "not expected.*--sise")
hta_add_failure_test(probe.number PROGRAM probe ARGS --size 1e3 EXIT 2
  MESSAGE "--size: expected a whole number of at least 1, not 1e3" ON tbb)
hta_add_failure_test(probe.memory PROGRAM probe ARGS --size 3000000000 EXIT 2
  MESSAGE "size 3000000000 needs 125 EiB of memory")
hta_add_dry_run_test(probe.dry_run PROGRAM probe ARGS --size 50)
hta_add_program_test(probe.trace PROGRAM probe ARGS --trace trace.json --lockstep --jitter 1 ON tbb 2
  EXPECT kernel_seconds 1e-9 100)
hta_add_failure_test(probe.trace_path PROGRAM probe ARGS --trace missing/trace.json EXIT 2
  MESSAGE "cannot write missing/trace.json: No such file")

include(launchers.cmake)
include(ranks.cmake)
include(scaling.cmake)
