#include "npy_cases.hpp"
#include "print_cases.hpp"
