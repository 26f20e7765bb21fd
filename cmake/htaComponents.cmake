# Defines the targets hta::hta, hta::mpi and hta::linalg, for the source tree and for the installed
# package alike. Dependencies are looked up on the machine that uses the headers.

set(hta_components hta mpi linalg)
set(hta_hta_missing "hta::hta needs oneTBB: install libtbb-dev")
set(hta_mpi_missing "hta::mpi needs MPI: install libopenmpi-dev")
set(hta_linalg_missing
    "hta::linalg needs OpenBLAS and LAPACKE: install libopenblas-pthread-dev and liblapacke-dev")

# Leaves hta::<component> undefined when a dependency is missing.
function(hta_define_component component include_directory)
  if(TARGET hta::${component} OR NOT (component STREQUAL "hta" OR TARGET hta::hta))
    return()
  endif()

  set(libraries "")
  if(component STREQUAL "hta")
    find_package(Threads QUIET)
    find_package(TBB 2021 CONFIG QUIET)
    if(Threads_FOUND AND TBB_FOUND)
      set(libraries TBB::tbb Threads::Threads)
    endif()
  elseif(component STREQUAL "mpi")
    set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out MPI's C++ bindings")
    find_package(MPI QUIET COMPONENTS CXX)
    if(MPI_CXX_FOUND)
      set(libraries hta::hta MPI::MPI_CXX)
    endif()
  elseif(component STREQUAL "linalg")
    find_library(HTA_OPENBLAS_LIBRARY openblas)
    find_library(HTA_LAPACKE_LIBRARY NAMES lapacke openblas)
    find_path(HTA_CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas)
    find_path(HTA_LAPACKE_INCLUDE_DIR lapacke.h PATH_SUFFIXES openblas)
    if(HTA_OPENBLAS_LIBRARY AND HTA_LAPACKE_LIBRARY AND HTA_CBLAS_INCLUDE_DIR
       AND HTA_LAPACKE_INCLUDE_DIR)
      set(libraries hta::hta "${HTA_LAPACKE_LIBRARY}" "${HTA_OPENBLAS_LIBRARY}")
      list(APPEND include_directory "${HTA_CBLAS_INCLUDE_DIR}" "${HTA_LAPACKE_INCLUDE_DIR}")
    endif()
  endif()
  if(NOT libraries)
    return()
  endif()

  add_library(hta::${component} INTERFACE IMPORTED GLOBAL)
  target_include_directories(hta::${component} INTERFACE ${include_directory})
  target_compile_features(hta::${component} INTERFACE cxx_std_20)
  target_link_libraries(hta::${component} INTERFACE ${libraries})
endfunction()
