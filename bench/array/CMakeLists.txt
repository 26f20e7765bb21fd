hta_add_benchmark(bench-array
  SOURCES array_bench.cpp LIBRARIES benchmark::benchmark OpenMP::OpenMP_CXX)
