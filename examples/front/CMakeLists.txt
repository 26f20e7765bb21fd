hta_add_program(hta-front SOURCES main.cpp)
