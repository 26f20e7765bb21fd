#include <algorithm>
#include <cmath>
#include <complex>
#include <hta/linalg.hpp>
#include <optional>
#include <stdexcept>
#include <string>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "common/tuning.hpp"
#include "lu/least_squares.hpp"
#include "lu/problem.hpp"
#include "lu/tiled_lu.hpp"
#include "lu/verify.hpp"

namespace lu {
namespace {

struct Outcome {
  double seconds = 0;
  double rcond = 0;
};

/// The largest magnitude in A, or in its upper triangle.
template <class T>
double largest(const hta::HTA<T, 2>& A, bool upper) {
  const auto of_leaf = [upper](hta::Tile<const T, 2> a) {
    double most = 0;
    for (index_t i = 0; i < a.extent(0); ++i) {
      const index_t diagonal = a.origin()[0] + i - a.origin()[1];
      for (index_t j = upper ? std::max<index_t>(diagonal, 0) : 0; j < a.extent(1); ++j)
        most = std::max(most, std::abs(a(i, j)));
    }
    return most;
  };
  if (A.size() == 0) return 1;
  const auto larger = [](double x, double y) { return std::max(x, y); };
  return hta::map_reduce(0.0, larger, of_leaf, hta::in(A)).get();
}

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
  // Every rank would hold all the factors, and a generated matrix needs none.
  const bool scales = !settings.matrix_file.empty();
  hta::Equilibration<double> scaling;
  if (scales) scaling = settings.cholesky ? hta::equilibrate_symmetric(A) : hta::equilibrate(A);
  const double norm = hta::matrix_norm1(A).get();
  if (scales) hta::scale_rows(X, scaling.rows);
  Outcome outcome;
  if (settings.cholesky) {
    outcome.seconds = program.timed([&] { hta::cholesky(A, on_columns); });
    hta::cholesky_solve(A, X);
  } else if (settings.qr) {
    std::optional<hta::QrFactors<T>> factors;
    outcome.seconds = program.timed([&] { factors = hta::qr(A); });
    X = hta::matmul(hta::conj(hta::transpose(factors->Q)), X);
    X = hta::mldivide(factors->R.ut(), X);
    A = factors->R;
  } else if (settings.no_pivot) {
    const auto on_step = [&](index_t steps) { progress(steps, A.tiles()[0]); };
    outcome.seconds = program.timed([&] { tiled_lu(A, on_step); });
    X = hta::mldivide(A.lt(), X);
    X = hta::mldivide(A.ut(), X);
  } else {
    std::optional<hta::HTA<index_t, 1>> pivots;
    const auto pivoting = settings.tournament ? hta::Pivoting::tournament : hta::Pivoting::partial;
    const double before = settings.sparse ? 0 : largest(A, false);
    outcome.seconds = program.timed([&] { pivots = hta::lu_factor(A, pivoting, on_columns); });
    if (!settings.sparse) program.report("growth", largest(A, true) / before);
    hta::lu_solve(A, *pivots, X);
  }
  if (scales) hta::scale_rows(X, scaling.columns);
  outcome.rcond = settings.cholesky ? hta::cholesky_rcond(A, norm) : hta::lu_rcond(A, norm);
  return outcome;
}

/// The tile that --tune, --policy or --tile gives, or 0.
index_t chosen_tile(const example::Program& program, hta::Context& ctx,
                    const example::Tuning& tuning, index_t n) {
  const std::string problem =
      example::format("hta-lu with the size %" PRId64 ", on %d x %d threads", n, program.ranks(),
                      program.threads());
  if (tuning.loads()) {
    const index_t tile = tuning.load(ctx, problem)["tile"];
    if (tile < 1) throw std::invalid_argument("the policy's tile is not positive");
    return tile;
  }
  if (!tuning.tunes()) return program.tile(0);
  program.require_memory(sizeof(double) * std::pow(n, 2), "tuning --size " + std::to_string(n));
  const hta::Choices choices{{"tile", {32, 48, 64, 96, 128, 160, 192, 224, 256, 320, 384, 512}}};
  const auto seconds = [&](const hta::Policy& policy) {
    auto A = cyclic_matrix<double>(ctx, {n, n}, policy["tile"], for_pivoting(ctx));
    hta::random_normal(A, 1);
    return example::seconds_of(ctx, [&] { hta::lu_factor(A); });
  };
  return tuning.tune(ctx, choices, seconds, {.fraction = 0.6, .repeats = 2}, problem).best["tile"];
}

template <class T>
void run(example::Program& program, hta::Context& ctx, const Settings& settings,
         const Dimensions& dimensions, index_t given) {
  const index_t n = dimensions.size;
  if (dimensions.columns != n) return fit<T>(program, ctx, settings, dimensions, given);
  const auto size = static_cast<double>(n);
  const double sides = 5 * static_cast<double>(dimensions.right_sides);
  const double records =
      given > 0 || settings.sparse ? bytes_per_tile / std::pow(given > 0 ? given : 256, 2) : 0;
  // How much of a sparse matrix fills in is known only afterwards.
  const double columns = settings.sparse ? 0 : (settings.qr ? 4 : settings.mixed ? 2 : 1) * size;
  program.require_memory(
      size * ((columns + sides) * sizeof(T) + (std::max(columns, size) + sides) * records),
      example::format("a system of size %" PRId64, n) +
          (given > 0 ? example::format(" in tiles of %" PRId64, given) : ""));
  const hta::Distribution owners = settings.pivots() ? for_pivoting(ctx) : hta::cyclic();
  auto A = cyclic_matrix<T>(ctx, {n, n}, given, owners, settings.sparse);
  const index_t tile = given > 0 || n == 0 ? given : A(0, 0).shape()[0];
  auto B = cyclic_matrix<T>(ctx, {n, dimensions.right_sides}, tile, owners);
  auto X = hta::like(B);
  load_matrix(settings, A);
  load_right_sides(settings, dimensions, A, B);
  program.report("size", n);
  program.report("tile", tile);

  X = B;
  const auto [seconds, rcond] = solve(program, settings, A, X);
  if (settings.sparse) program.report("stored_bytes", hta::stored_bytes(A).get());
  load_matrix(settings, A);
  const Errors errors = measure_errors(A, X, B, rcond);
  const double operations = (settings.cholesky ? 1
                             : settings.qr     ? 8
                                               : 2) *
                            (dimensions.complex ? 4 : 1) / 3.0;
  if (!settings.sparse) program.report("gflops", operations * size * size * size / seconds / 1e9);
  program.report("residual", errors.residual);
  program.report("rcond", rcond);
  if (settings.rhs_file.empty() && n > 0) {
    program.report("forward_error", hta::max(hta::abs(X - 1)).get());
  }
  program.report("digest", example::digest(X));
  require_trust(settings, errors, rcond);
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
  program.flag("--sparse", settings.sparse, "Neither store nor multiply tiles of zeros");
  program.flag("--tournament", settings.tournament, "LU with tournament pivoting");
  program.flag("--qr", settings.qr, "QR; least squares if the matrix is tall, least norm if wide");
  example::Tuning tuning(program, {"--tile"});
  program.exclude("FILE", "--size");
  const char* const methods[] = {"--no-pivot", "--cholesky", "--mixed", "--tournament", "--qr"};
  for (std::size_t k = 0; k < std::size(methods); ++k) {
    for (std::size_t l = 0; l < k; ++l) program.exclude(methods[l], methods[k]);
  }
  program.exclude("--sparse", "--mixed");
  program.exclude("--sparse", "--qr");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    const lu::Dimensions dimensions = lu::inspect(ctx, settings);
    const auto run = dimensions.complex ? lu::run<std::complex<double>> : lu::run<double>;
    run(program, ctx, settings, dimensions, lu::chosen_tile(program, ctx, tuning, dimensions.size));
    return true;
  });
}
