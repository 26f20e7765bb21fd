#pragma once

#include <cstdint>
#include <string>

#include "common/program.hpp"

namespace cg {

/// hta-cg on a Matrix Market file: its arguments, the solve and the report.
class FileMode {
 public:
  /// Adds the arguments to the program.
  explicit FileMode(example::Program& program);

  /// Whether any of its arguments was given.
  bool chosen() const;
  bool solve(hta::Context& ctx) const;

 private:
  static constexpr double default_tolerance = 1e-8;

  template <class T>
  class Solver;

  example::Program& program_;
  std::string path_;
  std::string rhs_;
  std::string output_;
  double tolerance_ = default_tolerance;
  std::int64_t max_iterations_ = -1;
};

}  // namespace cg
