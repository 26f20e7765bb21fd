if(TARGET hta_example_common AND TARGET hta::compress AND TARGET hta::linalg)
  hta_add_benchmark(bench-composite SOURCES main.cpp LIBRARIES hta_example_common hta::compress hta::linalg)
endif()
