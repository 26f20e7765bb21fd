#include "npy_cases.hpp"
#include "print_cases.hpp"
#include "tuning_cases.hpp"
#include "writer_cases.hpp"
