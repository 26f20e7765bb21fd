hta_add_unit_test(tensor SOURCES tensor_test.cpp LIBRARIES hta::linalg DISTRIBUTED)
