if(NOT HTA_SCALAPACK_LIBRARY)
  message(STATUS "ScaLAPACK was not found, so hta-scalapack is not built")
  return()
endif()

hta_add_executable(hta-scalapack bin
  SOURCES main.cpp LIBRARIES hta::mpi hta::linalg ${HTA_SCALAPACK_LIBRARY})
target_include_directories(hta-scalapack PRIVATE "${PROJECT_SOURCE_DIR}/examples")
add_dependencies(hta_programs hta-scalapack)

if(HTA_BUILD_TESTS)
  foreach(ranks 1 2 6 7 13 24)
    hta_add_test(scalapack.ranks${ranks} program ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}
      ${ranks} $<TARGET_FILE:hta-scalapack>)
  endforeach()
endif()
