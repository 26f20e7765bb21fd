#pragma once

// What the runtime's other headers only declare.

#include "hta/runtime/anywhere.hpp"
#include "hta/runtime/balancer.hpp"
#include "hta/runtime/domain.hpp"
#include "hta/runtime/execution.hpp"
#include "hta/runtime/gather.hpp"
#include "hta/runtime/leaves.hpp"
#include "hta/runtime/migration.hpp"
#include "hta/runtime/reduction.hpp"
#include "hta/runtime/shadow_refresh.hpp"
#include "hta/runtime/submit.hpp"
