#pragma once

// Everything in <hta/hta.hpp>, with `testing::run_ranks`.

#include "hta/executor/in_process.hpp"
#include "hta/hta.hpp"
