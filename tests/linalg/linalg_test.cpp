// One translation unit, so that the library's templates are compiled once.

#include "factor_cases.hpp"
#include "kernel_cases.hpp"
#include "product_cases.hpp"
#include "qr_cases.hpp"
#include "scaling_cases.hpp"
#include "solve_cases.hpp"
#include "tournament_cases.hpp"
#include "zero_leaf_cases.hpp"
