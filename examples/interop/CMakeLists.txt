hta_add_executable(hta-interop bin SOURCES main.cpp LIBRARIES hta::mpi)
add_dependencies(hta_programs hta-interop)

if(HTA_BUILD_TESTS)
  foreach(ranks 1 2 3 7 13 24)
    hta_add_test(interop.ranks${ranks} program
      ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:hta-interop>)
  endforeach()
endif()
