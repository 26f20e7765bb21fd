hta_add_benchmark(bench-tensor SOURCES tensor_bench.cpp LIBRARIES hta::linalg benchmark::benchmark)
