if(NOT TARGET hta_example_common)
  return()
endif()

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(starpu QUIET IMPORTED_TARGET starpu-1.3)
endif()

hta_add_benchmark(bench-runtime
  SOURCES runtime_bench.cpp LIBRARIES hta_example_common benchmark::benchmark OpenMP::OpenMP_CXX)
if(starpu_FOUND)
  target_link_libraries(bench-runtime PRIVATE PkgConfig::starpu)
endif()
