#include "npb/cg/file_mode.hpp"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <complex>
#include <hta/io.hpp>
#include <hta/sparse.hpp>
#include <optional>
#include <stdexcept>
#include <type_traits>

#include "common/digest.hpp"
#include "npb/common/random.hpp"

namespace cg {
namespace {

template <class T>
using Column = hta::HTA<T, 1>;

/// Numbers between -1 and 1 that depend on the index and the seed alone.
template <class T>
Column<T> random_like(const Column<T>& model, std::uint64_t seed) {
  auto result = hta::like(model);
  hta::generate(result, [seed](hta::Index<1> i) -> T {
    return 2 * npb::Random((seed << 32) + i[0]).next() - 1;
  });
  return result;
}

/// A is symmetric if u.Av = Au.v for random u and v. Scaling them by the diagonal gives every
/// entry the same weight, however badly A is scaled. A NaN passes, for the solver to report.
template <class T>
bool is_symmetric(const hta::SparseHTA<T>& A, const Column<T>& diagonal) {
  const Column<T> scale = hta::where(diagonal == 0.0, 1.0, 1.0 / hta::sqrt(hta::abs(diagonal)));
  const Column<T> u = scale * random_like(scale, 1);
  const Column<T> v = scale * random_like(scale, 2);
  const Column<T> Au = hta::matmul(A, u);
  const Column<T> Av = hta::matmul(A, v);
  const double defect = std::abs(hta::dot(u, Av).get() - hta::dot(Au, v).get());
  return !(defect > 1e-10 * (hta::norm2(scale * Au).get() + hta::norm2(scale * Av).get()));
}

/// Why the diagonal alone rules out a definite matrix, or nothing.
template <class T>
std::optional<std::string> diagonal_fault(const Column<T>& diagonal) {
  const hta::HTA<double, 1> signed_alike =
      hta::real(diagonal) * std::copysign(1.0, std::real(diagonal.get({0})));
  if (!(hta::min(signed_alike).get() <= 0)) return std::nullopt;
  const hta::index_t row = hta::argmin(signed_alike).get()[0];
  return example::format("the matrix is indefinite or singular: diagonal entry %" PRId64 " is %g",
                         row + 1, std::real(diagonal.get({row})));
}

std::string explain(hta::CgStatus status) {
  switch (status) {
    case hta::CgStatus::indefinite:
      return "the matrix is indefinite or singular";
    case hta::CgStatus::not_finite:
      return "the iteration met a NaN or an infinity";
    case hta::CgStatus::stagnated:
      return "did not converge: rounding errors exceed --tolerance";
    default:
      return "did not converge within --max-iterations";
  }
}

}  // namespace

/// The solve for one element type.
template <class T>
class FileMode::Solver {
 public:
  Solver(const FileMode& mode, hta::MatrixMarketFile& file)
      : mode_(mode), program_(mode.program_), matrix_(read(file)), diagonal_(matrix_.diagonal()) {}

  bool run(std::optional<hta::MatrixMarketFile>& rhs) {
    if (!is_symmetric(matrix_, diagonal_)) {
      throw std::invalid_argument(
          mode_.path_ + " is not symmetric" +
          (std::is_arithmetic_v<T> ? "" : " under conjugation (Hermitian)") +
          ", as conjugate gradients require; hta-lu solves such systems");
    }
    auto b = hta::like(diagonal_);
    if (rhs) {
      hta::read_matrix_market(*rhs, b);
    } else {
      b = hta::matmul(matrix_, random_like(b, 0));
    }

    auto x = hta::like(b);
    hta::CgResult result{hta::CgStatus::indefinite, 0, 1};
    const auto fault = diagonal_fault(diagonal_);
    program_.timed([&] {
      if (!fault) result = solve(b, x);
    });
    program_.report("size", matrix_.shape()[0]);
    program_.report("entries", matrix_.entries());
    program_.report("iterations", result.iterations);
    program_.report("residual", result.residual);
    const double scaled = fault ? 1 : scaled_residual(b, x);
    program_.report("scaled_residual", scaled);
    if (result.status != hta::CgStatus::converged) {
      throw example::Unverified(fault.value_or(explain(result.status)) +
                                example::format(" (iteration %" PRId64
                                                ", relative residual %.3g, scaled %.3g)",
                                                result.iterations, result.residual, scaled));
    }
    program_.report("digest", example::digest(x));
    if (!mode_.output_.empty()) hta::write_matrix_market(mode_.output_, x);
    return true;
  }

 private:
  hta::SparseHTA<T> read(hta::MatrixMarketFile& file) const {
    const hta::index_t n = file.shape()[0];
    constexpr double vectors = 14;
    const auto entries = static_cast<double>(file.coordinate_entries());
    program_.require_memory(vectors * n * sizeof(T) + entries * (sizeof(T) + 8), mode_.path_);
    const hta::index_t tile = program_.tile(/*otherwise=*/0);
    if (tile == 0) return hta::read_matrix_market<T>(file);
    return hta::read_matrix_market<T>(file, hta::Index<2>{tile, tile});
  }

  hta::CgResult solve(const Column<T>& b, Column<T>& x) const {
    hta::CgOptions options{.tolerance = mode_.tolerance_};
    if (mode_.max_iterations_ >= 0) options.max_iterations = mode_.max_iterations_;
    options.progress = [&](hta::index_t iteration, double residual) {
      program_.progress(
          example::format("iteration %" PRId64 ", residual %.1e", iteration, residual),
          std::clamp(std::log(residual) / std::log(options.tolerance), 0.0, 1.0));
    };
    const Column<T> inverse = 1.0 / diagonal_;
    const auto jacobi = [&](const Column<T>& r) { return inverse * r; };
    return hta::conjugate_gradient(matrix_, b, x, options, jacobi);
  }

  /// |b - A x| / |b| with each row divided by its diagonal entry.
  double scaled_residual(const Column<T>& b, const Column<T>& x) const {
    const double error = hta::norm2((b - hta::matmul(matrix_, x)) / diagonal_).get();
    return error == 0 ? 0 : error / hta::norm2(b / diagonal_).get();
  }

  const FileMode& mode_;
  example::Program& program_;
  hta::SparseHTA<T> matrix_;
  Column<T> diagonal_;
};

FileMode::FileMode(example::Program& program) : program_(program) {
  program.option("FILE", path_, "A symmetric definite matrix, in Matrix Market's format");
  program.option("--rhs", rhs_, "The right side's file; by default, made from a random solution");
  program.option("--output", output_, "Where to write the solution");
  program.option("--tolerance", tolerance_,
                 "The largest accepted |b - A x| / |b|, also with the rows scaled");
  program.option("--max-iterations", max_iterations_,
                 "By default ten for each unknown, and at least 1000", /*least=*/0);
  for (const char* name : {"FILE", "--rhs", "--output", "--tolerance", "--max-iterations"}) {
    program.exclude("--class", name);
  }
}

bool FileMode::chosen() const {
  return !(path_.empty() && rhs_.empty() && output_.empty()) || max_iterations_ >= 0 ||
         tolerance_ != default_tolerance;
}

bool FileMode::solve(hta::Context& ctx) const {
  if (path_.empty()) throw std::invalid_argument("these options need a matrix FILE");
  if (ctx.is_dry_run()) throw std::invalid_argument("a dry run takes --class, not a FILE");
  if (!(tolerance_ > 0 && tolerance_ < 1)) {
    throw std::invalid_argument(
        example::format("--tolerance %g is not between 0 and 1", tolerance_));
  }
  // The header decides the element type, and a pipe cannot be opened again for the entries.
  hta::MatrixMarketFile file(ctx, path_);
  const hta::Index<2> shape = file.shape();
  if (shape[0] != shape[1]) {
    throw std::invalid_argument(example::format("%s is not square: it is %" PRId64 " x %" PRId64,
                                                path_.c_str(), shape[0], shape[1]));
  }
  if (shape[0] == 0) throw std::invalid_argument(path_ + " holds an empty matrix");
  if (!output_.empty()) hta::require_writable(ctx, output_);
  std::optional<hta::MatrixMarketFile> rhs;
  if (!rhs_.empty()) rhs.emplace(ctx, rhs_);
  if (file.is_complex() || (rhs && rhs->is_complex())) {
    return Solver<std::complex<double>>(*this, file).run(rhs);
  }
  return Solver<double>(*this, file).run(rhs);
}

}  // namespace cg
