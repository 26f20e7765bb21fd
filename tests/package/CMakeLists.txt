# A user's program, with no -march, in each way of getting the library and with each kind of toolchain.
function(add_package_test name mode compiler mpiexec mpicxx)
  hta_add_test(package.${name} project "${CMAKE_CURRENT_SOURCE_DIR}/check" ${mode}
    "${PROJECT_SOURCE_DIR}" "${mpiexec}" "${mpicxx}")
  set_property(TEST package.${name} APPEND PROPERTY ENVIRONMENT "CXX=${compiler}")
  set_property(TEST package.${name} PROPERTY TIMEOUT 600)
endfunction()

add_package_test(without_mpi without_mpi "${CMAKE_CXX_COMPILER}" "${MPIEXEC_EXECUTABLE}" "${MPI_CXX_COMPILER}")
add_package_test(installed_gcc11 installed g++-11 "${MPIEXEC_EXECUTABLE}" "${MPI_CXX_COMPILER}")
add_package_test(fetched_clang_mpich fetched clang++ mpiexec.mpich mpicxx.mpich)
