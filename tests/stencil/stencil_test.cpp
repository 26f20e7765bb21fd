#include "fuse_cases.hpp"
#include "operator_cases.hpp"
#include "row_cases.hpp"
#include "shadow_cases.hpp"
