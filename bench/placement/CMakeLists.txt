if(TARGET hta_example_common)
  hta_add_benchmark(bench-placement SOURCES main.cpp LIBRARIES hta_example_common)
endif()
