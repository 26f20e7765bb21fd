#pragma once

// Sparse matrices, their product with a vector, and conjugate gradients.

#include "hta/core/toolchain.hpp"

#include "hta/hta.hpp"
#include "hta/sparse/assemble.hpp"
#include "hta/sparse/assemble_parts.hpp"
#include "hta/sparse/conjugate_gradient.hpp"
#include "hta/sparse/matmul.hpp"
#include "hta/sparse/read.hpp"
#include "hta/sparse/sparse_hta.hpp"
