#pragma once

// Everything in <hta/distributed.hpp>, with `testing::run_ranks`.

#include "hta/core/toolchain.hpp"

#include "hta/distributed.hpp"
#include "hta/executor/in_process.hpp"
