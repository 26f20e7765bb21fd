#pragma once

// Everything in <hta/hta.hpp>, with the executors that have several ranks but need no MPI:
// `distributed_executor` for a transport of your own, and `dry_run_executor`.

#include "hta/core/toolchain.hpp"

#include "hta/executor/distributed.hpp"
#include "hta/executor/dry_run.hpp"
#include "hta/hta.hpp"
