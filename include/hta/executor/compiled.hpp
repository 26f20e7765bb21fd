#pragma once

// All that the target hta::compiled builds, apart from mpi_start.hpp.

#include "hta/executor/tbb_pool.hpp"
#include "hta/runtime/definitions.hpp"
#include "hta/runtime/transfers.hpp"
