#include <cmath>
#include <hta/sparse.hpp>
#include <string>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "npb/cg/cg.hpp"
#include "npb/cg/classes.hpp"
#include "npb/cg/file_mode.hpp"
#include "npb/cg/matrix.hpp"
#include "npb/common/result.hpp"

namespace {

bool run_benchmark(example::Program& program, hta::Context& ctx, const std::string& name) {
  const cg::Class& problem = cg::classes.at(name);
  const hta::index_t n = problem.n;
  const double entries = 1.0 * n * problem.nonzeros * (problem.nonzeros + 1);
  program.require_memory(12 * entries, "class " + name);

  const auto A = cg::matrix(ctx, problem, program.tile(0));
  hta::HTA<double, 1> x(ctx, A.tiling().axis(0));
  x = 1.0;
  cg::Estimate last = cg::inverse_iteration(A, problem.shift, x);  // the untimed warm-up
  x = 1.0;

  program.print("   iteration           ||r||                 zeta");
  const double seconds = program.timed([&] {
    for (int i = 1; i <= problem.iterations; ++i) {
      last = cg::inverse_iteration(A, problem.shift, x);
      program.print(example::format("%9d %26.14E %19.13f", i, last.residual, last.zeta));
    }
  });

  program.report("entries", A.entries());
  program.report("zeta", last.zeta);
  program.report("digest", example::digest(x));
  const bool verified = std::abs(last.zeta - problem.zeta) <= 1e-10 * problem.zeta;
  const double operations =
      2.0 * problem.iterations * (n * 6 + entries + cg::steps_per_solve * (n * 5 + entries));
  return npb::report(program, {"CG", name, {n}, problem.iterations, seconds, operations, verified});
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-cg",
                           "Runs the NAS CG benchmark, or solves the symmetric definite system in "
                           "a Matrix Market file by conjugate gradients.");
  std::string name = "S";
  program.choice("--class", name, {"S", "W", "A", "B", "C"}, "The benchmark's size");
  cg::FileMode file(program);
  return program.run(argc, argv, [&](hta::Context& ctx) {
    return file.chosen() ? file.solve(ctx) : run_benchmark(program, ctx, name);
  });
}
