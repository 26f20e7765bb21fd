#pragma once

// Everything in <hta/hta.hpp>, with `start_trace` and `write_trace`.

#include "hta/core/toolchain.hpp"

#include "hta/hta.hpp"
#include "hta/io/trace.hpp"
