# The program verifies on each number of RANKS, and reports the same in all but its costs.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/checks/RunProgram.cmake")

set(costs "ranks|tasks|messages|[a-z_]*(bytes|seconds|blocks)[a-z_]*|mops|gflops|fom|grind_time")
foreach(ranks IN LISTS RANKS)
  run_program(${ranks} --json)
  if(NOT status EQUAL 0 OR NOT output MATCHES "\"ranks\":${ranks},.*\"digest\":.*\"verified\":true")
    message(FATAL_ERROR "expected a verified digest from ${ranks} ranks${transcript}")
  endif()
  # Numbers are printed so that they read back to the same bits.
  string(REGEX REPLACE "\"(${costs})\":[^,]*," "" results "${output}")
  if(DEFINED first AND NOT results STREQUAL first)
    message(FATAL_ERROR "the first run gave ${first}${transcript}")
  endif()
  set(first "${results}")
endforeach()
