hta_add_benchmark(bench-affine SOURCES affine_bench.cpp LIBRARIES benchmark::benchmark OpenMP::OpenMP_CXX)
