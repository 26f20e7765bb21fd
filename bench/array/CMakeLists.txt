hta_add_benchmark(bench-array
  SOURCES array_bench.cpp LIBRARIES benchmark::benchmark OpenMP::OpenMP_CXX)
hta_add_benchmark(bench-statements SOURCES statement_bench.cpp LIBRARIES benchmark::benchmark)
# As most users compile.
target_compile_options(bench-statements PRIVATE $<$<CONFIG:Release>:-O2>)
