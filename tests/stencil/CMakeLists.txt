hta_add_unit_test(stencil SOURCES stencil_test.cpp DISTRIBUTED)
