hta_add_unit_test(linalg SOURCES linalg_test.cpp LIBRARIES hta::linalg DISTRIBUTED)
