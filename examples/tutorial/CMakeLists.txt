set(lessons first_array views conjugate_gradients wave own_kernel cannon numpy_files taylor_green
  principal_components)
# It calls OpenBLAS itself.
if(HTA_CBLAS_INCLUDE_DIR AND NOT BLA_VENDOR)
  list(APPEND lessons lookahead_lu)
endif()
foreach(lesson IN LISTS lessons)
  # The first is built as its readers will build it.
  if(lesson STREQUAL "first_array")
    set(form HEADER_ONLY)
  else()
    set(form "")
  endif()
  hta_add_executable(${lesson} tutorial ${form} SOURCES ${lesson}.cpp LIBRARIES hta::mpi)
  if(lesson MATCHES "lookahead_lu|principal_components")
    target_link_libraries(${lesson} PRIVATE hta::linalg)
  endif()
  add_dependencies(hta_programs ${lesson})
  if(HTA_BUILD_TESTS)
    hta_add_test(tutorial.${lesson} program $<TARGET_FILE:${lesson}>)
    hta_add_test(tutorial.${lesson}.ranks3 program
      ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:${lesson}>)
  endif()
endforeach()
# Their arrays are small, and they compile in half the time. The others test optimised loops.
foreach(lesson views wave cannon taylor_green principal_components)
  target_compile_options(${lesson} PRIVATE -O0)
endforeach()
