hta_add_program(hta-affine SOURCES main.cpp)
