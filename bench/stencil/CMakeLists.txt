hta_add_benchmark(bench-stencil SOURCES stencil_bench.cpp
  LIBRARIES benchmark::benchmark OpenMP::OpenMP_CXX)
