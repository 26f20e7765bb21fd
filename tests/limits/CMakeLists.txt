if(NOT HTA_BUILD_EXAMPLES)
  return()
endif()

# Without sanitizers, which reserve address space and keep freed memory.
hta_add_executable(test-limits tests/bin SOURCES limits.cpp LIBRARIES hta_example_common)
target_compile_options(test-limits PRIVATE -O1)
add_dependencies(hta_project_tests test-limits)

function(add_limits_test scenario)
  foreach(ranks IN LISTS ARGN)
    hta_add_test(limits.${scenario}.ranks${ranks} project
      ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test-limits> ${scenario})
    set_property(TEST limits.${scenario}.ranks${ranks} PROPERTY TIMEOUT 120)
  endforeach()
endfunction()

add_limits_test(short_memory 1 2 3)
add_limits_test(steady_memory 1 2)
add_limits_test(inside_tbb 1)
add_limits_test(spare_executor 2)
foreach(scenario exit_alone exit_in_kernel exit_together)
  add_limits_test(${scenario} 2)
  # The launcher fails; the test is that it ends, and that nothing printed is lost.
  set_property(TEST limits.${scenario}.ranks2 PROPERTY PASS_REGULAR_EXPRESSION "giving up")
endforeach()
