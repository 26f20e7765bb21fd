// The planners alone: each case makes the plans of all ranks, with no runtime, and inspects them.

#include "plan/algorithm_cases.hpp"
#include "plan/builder_cases.hpp"
#include "plan/cache_cases.hpp"
#include "plan/leaf_cases.hpp"
#include "plan/reuse_cases.hpp"
