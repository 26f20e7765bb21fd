#pragma once

#include "program.hpp"

namespace random_test {

/// Adds a product, factorisation, solve, transform or run of tensor statements that suits a program
/// of `rank` dimensions.
void add_algorithm(ProgramState& program, int rank);

}  // namespace random_test
