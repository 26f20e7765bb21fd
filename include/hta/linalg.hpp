#pragma once

// Dense linear algebra, with everything in <hta/hta.hpp>.

#include "hta/core/toolchain.hpp"

#include "hta/hta.hpp"
#include "hta/linalg/cholesky.hpp"
#include "hta/linalg/condition.hpp"
#include "hta/linalg/equilibrate.hpp"
#include "hta/linalg/lu.hpp"
#include "hta/linalg/matmul.hpp"
#include "hta/linalg/mixed.hpp"
#include "hta/linalg/qr.hpp"
#include "hta/linalg/solve.hpp"
#include "hta/linalg/spectra.hpp"
#include "hta/linalg/triangular.hpp"
