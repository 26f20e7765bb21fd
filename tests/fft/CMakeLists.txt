hta_add_unit_test(fft SOURCES fft_test.cpp DISTRIBUTED)
