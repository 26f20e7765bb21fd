#include "layout_cases.hpp"
#include "length_cases.hpp"
#include "real_cases.hpp"
#include "statement_cases.hpp"
