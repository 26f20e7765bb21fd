hta_add_benchmark(bench-sparse SOURCES product.cpp
  LIBRARIES benchmark::benchmark OpenMP::OpenMP_CXX)
