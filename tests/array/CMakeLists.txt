hta_add_unit_test(array SOURCES array_test.cpp DISTRIBUTED)
