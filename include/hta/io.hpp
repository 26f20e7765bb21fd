#pragma once

// Arrays to and from files.

#include "hta/core/toolchain.hpp"

#include "hta/hta.hpp"
#include "hta/io/matrix_market_dense.hpp"
#include "hta/io/npy.hpp"
#include "hta/io/text_reader.hpp"
#include "hta/io/writable.hpp"
