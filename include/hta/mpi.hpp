#pragma once

// Everything in <hta/distributed.hpp>, with `mpi_executor` and `default_executor`.

#include "hta/core/toolchain.hpp"

#include "hta/distributed.hpp"
#include "hta/executor/mpi.hpp"

#ifndef HTA_COMPILED
#include "hta/executor/mpi_start.hpp"
#endif
