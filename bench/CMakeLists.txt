include(simulation/programs.cmake)

find_package(benchmark QUIET)
find_package(OpenMP QUIET COMPONENTS CXX)
if(NOT benchmark_FOUND OR NOT OpenMP_FOUND)
  message(STATUS "No benchmarks: they need OpenMP and libbenchmark-dev")
  return()
endif()

hta_add_subdirectories()
