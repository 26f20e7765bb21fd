# How this project's own executables are built. Nothing here reaches a user's targets.

foreach(component IN LISTS hta_components)
  if(NOT TARGET hta::${component})
    message(FATAL_ERROR "${hta_${component}_missing}. For the library alone, turn off "
                        "HTA_BUILD_EXAMPLES, HTA_BUILD_TESTS and HTA_BUILD_BENCHMARKS.")
  endif()
  # We want to see warnings in our own headers.
  if(NOT component STREQUAL "compiled")
    set_target_properties(hta::${component} PROPERTIES SYSTEM OFF)
  endif()
endforeach()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # At -O3 it sees overlapping copies in `"text" + std::string`.
  add_compile_options(-Wno-restrict)
endif()

get_directory_property(warnings COMPILE_OPTIONS)
target_compile_options(hta_compiled PRIVATE ${warnings})

# The tests, the benchmarks and one tutorial program call OpenBLAS themselves, and the first two LAPACKE.
if((HTA_BUILD_TESTS OR HTA_BUILD_BENCHMARKS) AND (BLA_VENDOR OR NOT HTA_LAPACKE_INCLUDE_DIR))
  message(FATAL_ERROR "The tests and benchmarks need the default OpenBLAS, and LAPACKE: install "
                      "liblapacke-dev, or turn off HTA_BUILD_TESTS and HTA_BUILD_BENCHMARKS.")
endif()

# Debian has a ScaLAPACK for each MPI.
if(MPI_CXX_LIB_NAMES MATCHES "mpich")
  find_library(HTA_SCALAPACK_LIBRARY NAMES scalapack-mpich scalapack)
else()
  find_library(HTA_SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack)
endif()

# What the presets build.
add_custom_target(hta_programs)
add_custom_target(hta_benchmarks)

# Adds every folder below the current one that has a CMakeLists.txt.
function(hta_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS "*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH directory)
    add_subdirectory("${directory}")
  endforeach()
endfunction()

# It links hta::compiled, unless it is HEADER_ONLY.
function(hta_add_executable name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "HEADER_ONLY" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE hta::hta ${arg_LIBRARIES})
  if(NOT arg_HEADER_ONLY)
    target_link_libraries(${name} PRIVATE hta::compiled)
  endif()
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
endfunction()

# hta_add_program(<name> SOURCES <file>... [LIBRARIES <target>...])
# An example in bin/, linked with examples/common.
function(hta_add_program name)
  hta_add_executable(${name} bin ${ARGN})
  target_link_libraries(${name} PRIVATE hta_example_common)
  add_dependencies(hta_programs ${name})
endfunction()

# hta_add_benchmark(<name> SOURCES <file>... [LIBRARIES <target>...])
# A program in bench/. It may use benchmark::benchmark and OpenMP::OpenMP_CXX.
function(hta_add_benchmark name)
  hta_add_executable(${name} bench ${ARGN})
  # Not bench/ itself, whose script would hide the header <compare>.
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/examples")
  add_dependencies(hta_benchmarks ${name})
endfunction()
