foreach(lesson first_array views conjugate_gradients wave own_kernel cannon numpy_files)
  hta_add_executable(${lesson} tutorial SOURCES ${lesson}.cpp LIBRARIES hta::mpi)
  add_dependencies(hta_programs ${lesson})
  if(HTA_BUILD_TESTS)
    hta_add_test(tutorial.${lesson} program $<TARGET_FILE:${lesson}>)
    hta_add_test(tutorial.${lesson}.ranks3 program
      ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:${lesson}>)
  endif()
endforeach()
# Their arrays are small, and they compile in half the time. The others test optimised loops.
foreach(lesson first_array views wave cannon)
  target_compile_options(${lesson} PRIVATE -O0)
endforeach()
