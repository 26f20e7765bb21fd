#pragma once

// Everything in <hta/hta.hpp>, with `mpi_executor` and `default_executor`.

#include "hta/executor/mpi.hpp"
#include "hta/hta.hpp"
