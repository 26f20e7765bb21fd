#include <cmath>
#include <hta/sparse.hpp>
#include <string>
#include <utility>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "npb/cg/cg.hpp"
#include "npb/cg/classes.hpp"
#include "npb/cg/file_mode.hpp"
#include "npb/cg/matrix.hpp"
#include "npb/common/result.hpp"

namespace {

/// Of the matrix and of the vectors. A few ranks get rows of tiles. Many form a square, and the
/// ranks of each of its rows share that row's part of the vectors.
std::pair<hta::index_t, hta::index_t> tile_sizes(const example::Program& program,
                                                 const cg::Class& problem) {
  const hta::index_t tile = program.tile(/*otherwise=*/(problem.n - 1) / problem.tiles + 1);
  if (program.tile(0) > 0 || program.ranks() <= 12) return {tile, tile};
  hta::index_t side = 1;
  while (side * side < program.ranks()) side *= 2;
  const hta::index_t share = (problem.n - 1) / (side * side) + 1;
  return {share * side, share};
}

bool run_benchmark(example::Program& program, hta::Context& ctx, const std::string& name) {
  const cg::Class& problem = cg::classes.at(name);
  const hta::index_t n = problem.n;
  const double entries = 1.0 * n * problem.nonzeros * (problem.nonzeros + 1);
  program.require_memory(12 * entries, "class " + name);

  const auto [tile, vector_tile] = tile_sizes(program, problem);
  const auto A = cg::matrix(ctx, problem, tile);
  hta::HTA<double, 1> x(ctx, hta::Tiling<1>::by_size({n}, {vector_tile}));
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
