hta_add_unit_test(sparse SOURCES sparse_test.cpp DISTRIBUTED)
