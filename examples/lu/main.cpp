#include <cmath>
#include <complex>
#include <hta/linalg.hpp>
#include <limits>
#include <optional>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "lu/problem.hpp"
#include "lu/tiled_lu.hpp"

namespace lu {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon() / 2;
constexpr double largest_residual = 16;
/// A tile's own records, and those of its task in one step.
constexpr double bytes_per_tile = 2048;

struct Outcome {
  double seconds = 0;
  double rcond = 0;
};

/// Overwrites X, the right sides, with the solution, and A with whatever the method leaves.
template <class T>
Outcome solve(example::Program& program, const Settings& settings, hta::HTA<T, 2>& A,
              hta::HTA<T, 2>& X) {
  const auto progress = [&](index_t done, index_t whole) {
    const double left = 1 - static_cast<double>(done) / static_cast<double>(whole);
    program.progress("factoring", 1 - left * left * left);
  };
  const auto on_columns = [&](index_t columns) { progress(columns, A.shape()[0]); };
  if (settings.mixed) {
    std::optional<hta::MixedSolution<T, 2>> solution;
    const double seconds = program.timed([&] { solution = hta::solve_mixed(A, X, on_columns); });
    X = solution->X;
    program.report("iterations", std::int64_t{solution->iterations});
    program.report("factors", std::string(solution->fallback.empty() ? "single" : "double"));
    if (!solution->fallback.empty()) program.report("fallback", solution->fallback);
    return {seconds, solution->rcond()};
  }
  const double norm = hta::matrix_norm1(A).get();
  if (settings.cholesky) {
    const double seconds = program.timed([&] { hta::cholesky(A, on_columns); });
    hta::cholesky_solve(A, X);
    return {seconds, hta::cholesky_rcond(A, norm)};
  }
  if (settings.no_pivot) {
    const auto on_step = [&](index_t steps) { progress(steps, A.tiles()[0]); };
    const double seconds = program.timed([&] { tiled_lu(A, on_step); });
    X = hta::mldivide(A.lt(), X);
    X = hta::mldivide(A.ut(), X);
    return {seconds, hta::lu_rcond(A, norm)};
  }
  std::optional<hta::HTA<index_t, 1>> pivots;
  const double seconds = program.timed([&] { pivots = hta::lu_factor(A, on_columns); });
  hta::lu_solve(A, *pivots, X);
  return {seconds, hta::lu_rcond(A, norm)};
}

/// HPL's |A x - b| / (epsilon (|A| |x| + |b|) n) in the infinity norm, for the worst column. It
/// is divided through by |A|, lest the denominator overflow and hide the error.
template <class T>
double scaled_residual(const hta::HTA<T, 2>& A, const hta::HTA<T, 2>& X, const hta::HTA<T, 2>& B) {
  if (B.size() == 0) return 0;
  const double norm = hta::matrix_norm_inf(A).get();
  if (!std::isfinite(norm)) return std::numeric_limits<double>::quiet_NaN();
  const auto columns = [](const hta::HTA<T, 2>& M) { return hta::max(hta::abs(M), 0); };
  hta::HTA<T, 2> R = B;
  R -= hta::matmul(A, X);
  const auto scale = columns(X) + columns(B) / norm + std::numeric_limits<double>::denorm_min();
  return hta::max(columns(R) / norm / scale).get() / (epsilon * static_cast<double>(A.shape()[0]));
}

void require_trust(const Settings& settings, double residual, double rcond) {
  if (std::isnan(residual)) {
    throw example::Unverified(
        "the residual is not a number: the system or its solution holds a "
        "NaN, or overflows");
  }
  if (residual >= largest_residual) {
    const char* hint = settings.cholesky   ? "; --cholesky needs a symmetric or Hermitian matrix"
                       : settings.no_pivot ? "; try without --no-pivot"
                                           : "";
    throw example::Unverified(example::format("the scaled residual %.3g is not below %g%s",
                                              residual, largest_residual, hint));
  }
  if (rcond < epsilon) {
    throw example::Unverified(example::format(
        "warning: the matrix is singular to working precision (rcond %.3g), so the solution "
        "cannot be trusted",
        rcond));
  }
}

template <class T>
void run(example::Program& program, hta::Context& ctx, const Settings& settings,
         const Dimensions& dimensions) {
  const index_t n = dimensions.size;
  const auto size = static_cast<double>(n);
  const double columns =
      (settings.mixed ? 2 : 1) * size + 5 * static_cast<double>(dimensions.right_sides);
  const index_t tile = program.tile(hta::detail::factorisation_tile(n));
  const double element_bytes = sizeof(T) + bytes_per_tile / std::pow(tile, 2);
  program.require_memory(
      size * columns * element_bytes,
      example::format("a system of size %" PRId64 " in tiles of %" PRId64, n, tile));
  const auto matrix = [&](index_t width) {
    return hta::HTA<T, 2>(ctx, hta::Tiling<2>::by_size({n, width}, {tile, tile}),
                          {.distribution = hta::cyclic()});
  };
  auto A = matrix(n);
  auto B = matrix(dimensions.right_sides);
  auto X = hta::like(B);
  load_matrix(settings, A);
  if (settings.rhs_file.empty()) {
    X = 1;
    B = hta::matmul(A, X);
  } else {
    hta::read_matrix_market(settings.rhs_file, B);
  }
  program.report("size", n);
  program.report("tile", tile);

  X = B;
  const auto [seconds, rcond] = solve(program, settings, A, X);
  load_matrix(settings, A);
  const double residual = scaled_residual(A, X, B);
  const double operations = (settings.cholesky ? 1 : 2) * (dimensions.complex ? 4 : 1) / 3.0;
  program.report("gflops", operations * size * size * size / seconds / 1e9);
  program.report("residual", residual);
  program.report("rcond", rcond);
  if (settings.rhs_file.empty() && n > 0) {
    program.report("forward_error", hta::max(hta::abs(X - 1)).get());
  }
  program.report("digest", example::digest(X));
  require_trust(settings, residual, rcond);
  if (!settings.output_file.empty()) hta::write_matrix_market(settings.output_file, X);
}

}  // namespace
}  // namespace lu

int main(int argc, char** argv) {
  example::Program program("hta-lu", "Solves a dense linear system and checks the solution.");
  lu::Settings settings;
  program.option("FILE", settings.matrix_file, "The matrix, in Matrix Market format");
  program.option("--size", settings.size, "Solve a random matrix of this size");
  program.option("--rhs", settings.rhs_file, "Right sides (default: those of a solution of ones)");
  program.option("--output", settings.output_file, "Write the solution here, if it is verified");
  program.flag("--no-pivot", settings.no_pivot, "LU without pivoting");
  program.flag("--cholesky", settings.cholesky, "Cholesky, for a positive definite matrix");
  program.flag("--mixed", settings.mixed, "Factor in single precision and refine");
  program.exclude("FILE", "--size");
  program.exclude("--no-pivot", "--cholesky");
  program.exclude("--no-pivot", "--mixed");
  program.exclude("--cholesky", "--mixed");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    const lu::Dimensions dimensions = lu::inspect(ctx, settings);
    const auto run = dimensions.complex ? lu::run<std::complex<double>> : lu::run<double>;
    run(program, ctx, settings, dimensions);
    return true;
  });
}
