hta_add_unit_test(plan SOURCES plan_test.cpp LIBRARIES hta::linalg)
