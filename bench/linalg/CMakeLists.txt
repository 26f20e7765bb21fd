if(HTA_SCALAPACK_LIBRARY AND TARGET hta_example_common)
  hta_add_benchmark(bench-linalg
    SOURCES main.cpp LIBRARIES hta_example_common hta::linalg ${HTA_SCALAPACK_LIBRARY})
endif()
