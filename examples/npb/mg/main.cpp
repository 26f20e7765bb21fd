#include <cmath>
#include <hta/hta.hpp>
#include <map>
#include <string>

#include "common/digest.hpp"
#include "common/grid.hpp"
#include "common/program.hpp"
#include "npb/common/result.hpp"
#include "npb/mg/multigrid.hpp"
#include "npb/mg/right_side.hpp"

namespace {

struct Problem {
  hta::index_t size;
  int cycles;
  mg::Stencil smoother;
  double norm;  // NPB's verification value
};

constexpr mg::Stencil Sa = hta::box_stencil<3>(-3.0 / 8, 1.0 / 32, -1.0 / 64, 0.0);
constexpr mg::Stencil Sb = hta::box_stencil<3>(-3.0 / 17, 1.0 / 33, -1.0 / 61, 0.0);

const std::map<std::string, Problem> problems = {
    {"S", {32, 4, Sa, 0.5307707005734e-04}},    {"W", {128, 4, Sa, 0.6467329375339e-05}},
    {"A", {256, 4, Sa, 0.2433365309069e-05}},   {"B", {256, 20, Sb, 0.1800564401355e-05}},
    {"C", {512, 20, Sb, 0.5706732285740e-06}},  {"D", {1024, 50, Sb, 0.1583275060440e-09}},
    {"E", {2048, 50, Sb, 0.5630442584711e-10}}, {"F", {4096, 50, Sb, 0.1889225697989e-10}}};

mg::Levels make_levels(hta::Context& ctx, hta::index_t size, hta::index_t tile) {
  mg::Levels levels;
  for (hta::index_t n = 2; n <= size; n *= 2) {
    levels.u.push_back(
        example::grid<double, 3>(ctx, {n, n, n}, tile, {.overlap = 1, .boundary = hta::periodic}));
    levels.r.push_back(hta::like(levels.u.back()));
  }
  return levels;
}

bool run(example::Program& program, hta::Context& ctx, const std::string& name) {
  const Problem& problem = problems.at(name);
  const hta::index_t n = problem.size;
  const double points = std::pow(n, 3);
  program.require_memory(2.5 * points * sizeof(double), "class " + name);

  mg::Levels levels = make_levels(ctx, n, program.tile(0));
  const mg::Grid v = mg::right_side(levels.u.back());
  mg::solve(levels, v, problem.smoother, 1, [](int) {});  // NPB's warm-up
  levels.u.back() = 0.0;

  const auto progress = [&](int cycle) {
    program.progress("cycles", 1.0 * cycle / problem.cycles);
  };
  double norm = 0;
  const double seconds = program.timed(
      [&] { norm = mg::solve(levels, v, problem.smoother, problem.cycles, progress); });
  norm /= std::sqrt(points);

  program.report("norm", norm);
  program.report("digest", example::digest(levels.u.back()));
  const bool verified = std::abs(norm - problem.norm) <= 1e-8 * problem.norm;
  const double operations = 58 * points * problem.cycles;
  return npb::report(program,
                     {"MG", name, {n, n, n}, problem.cycles, seconds, operations, verified});
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-mg", "NAS MG: multigrid for a periodic Poisson problem.");
  std::string name = "S";
  program.choice("--class", name, {"S", "W", "A", "B", "C", "D", "E", "F"}, "The problem size");
  return program.run(argc, argv, [&](hta::Context& ctx) { return run(program, ctx, name); });
}
