foreach(mode installed without_mpi fetched)
  hta_add_test(package.${mode} project "${CMAKE_CURRENT_SOURCE_DIR}/check" ${mode}
    "${PROJECT_SOURCE_DIR}" "${MPIEXEC_EXECUTABLE}" "${MPI_CXX_COMPILER}")
  set_property(TEST package.${mode} APPEND PROPERTY ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
endforeach()
