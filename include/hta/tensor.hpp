#pragma once

// Block-sparse tensors and their contractions. Needs a BLAS.

#include "hta/core/toolchain.hpp"

#include "hta/hta.hpp"
#include "hta/tensor/functions.hpp"
#include "hta/tensor/generate.hpp"
#include "hta/tensor/integrals.hpp"
#include "hta/tensor/reuse.hpp"
#include "hta/tensor/tensor.hpp"
