#pragma once

// Choosing a policy by timing some, and keeping it in a file.

#include "hta/core/toolchain.hpp"

#include "hta/hta.hpp"
#include "hta/tuning/policy_file.hpp"
#include "hta/tuning/tune.hpp"
