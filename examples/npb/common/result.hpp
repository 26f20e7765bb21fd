#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/program.hpp"

namespace npb {

struct Result {
  std::string benchmark;  // "MG", "CG" or "FT"
  std::string problem_class;
  std::vector<std::int64_t> size;
  std::int64_t iterations = 0;
  double seconds = 0;
  double operations = 0;  // of the whole timed section, by NPB's formula
  bool verified = false;
};

/// Prints NPB's result block, reports `class`, `iterations` and `mops`, and returns `verified`.
bool report(example::Program& program, const Result& result);

}  // namespace npb
