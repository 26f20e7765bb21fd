// The same statements on arrays with and without a codec.

#include <cmath>
#include <cstdint>
#include <functional>
#include <hta/compress.hpp>
#include <hta/linalg.hpp>
#include <map>
#include <string>

#include "common/program.hpp"

namespace {

using hta::index_t, hta::neighbor;
using Matrix = hta::HTA<double, 2>;

struct Run {
  example::Program& program;
  hta::Context& ctx;
  index_t n;
  bool coded;

  std::shared_ptr<const hta::Codec> codec() const {
    return coded ? hta::constant_leaves() : nullptr;
  }

  template <class Array>
  void report(const Array& A) const {
    program.report("stored_bytes", hta::stored_bytes(A).get());
    program.report("sum", hta::sum(A).get());
  }

  /// Three diagonals of leaves, and a border one leaf wide; or all leaves.
  void cholesky(bool banded) const {
    const index_t tile = program.tile(128);
    Matrix A(ctx, hta::Tiling<2>::by_size({n, n}, {tile, tile}),
             {.distribution = hta::cyclic(), .codec = codec()});
    hta::generate(A, [&](hta::Index<2> i) {
      const index_t apart = std::abs(i[0] - i[1]);
      if (banded && apart > tile && std::max(i[0], i[1]) < n - tile) return 0.0;
      return apart == 0 ? 30.0 : 1.0 / static_cast<double>(1 + apart);
    });
    program.timed([&] { hta::cholesky(A); });
    report(A);
  }

  /// Leapfrog steps until a point source has spread over 9.5% of the grid; or as many on noise.
  void wave(bool noise, bool by_neighbors) const {
    Matrix U(ctx, {n, n}, {.overlap = 1, .codec = codec()});
    Matrix old = hta::like(U);
    noise ? hta::random_uniform(U, 1) : U.set({n / 2, n / 2}, 1.0);
    if (noise) old = U;
    program.timed([&] {
      for (index_t step = 0; step < (noise ? 60 : n * 218 / 1000); ++step) {
        if (by_neighbors) {
          old = 0.5 * (neighbor(U, {-1, 0}) + neighbor(U, {1, 0}) + neighbor(U, {0, -1}) +
                       neighbor(U, {0, 1})) -
                old;
        } else {
          old = convolve(hta::box_stencil<2>(0.0, 0.5), U) - old;
        }
        swap(U, old);
      }
    });
    report(U);
  }

  void elementwise() const {
    Matrix A(ctx, {n, n}, {.codec = codec()});
    Matrix B = hta::like(A);
    hta::random_uniform(A, 1);
    hta::random_uniform(B, 2);
    program.timed([&] {
      for (int step = 0; step < 40; ++step) A = 0.5 * A + B / hta::sum(B);
    });
    report(A);
  }

  void field() const {
    hta::HTA<double, 3> F(ctx, {n, n, n}, {.codec = coded ? hta::zfp(1e-6) : nullptr});
    const double h = 6 / static_cast<double>(n);
    program.timed([&] {
      hta::generate(F, [h](hta::Index<3> i) {
        return std::sin(h * i[0]) * std::cos(h * i[1]) * std::exp(-h * i[2] / 4);
      });
      F *= 0.5;
    });
    report(F);
  }
};

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(const Run&)>> works{
      {"banded", [](const Run& run) { run.cholesky(true); }},
      {"cholesky", [](const Run& run) { run.cholesky(false); }},
      {"wave", [](const Run& run) { run.wave(false, false); }},
      {"convolve", [](const Run& run) { run.wave(true, false); }},
      {"neighbor", [](const Run& run) { run.wave(true, true); }},
      {"elementwise", &Run::elementwise},
      {"field", &Run::field}};
  example::Program program("bench-composite", "Arrays with and without a codec.");
  std::string work;
  std::int64_t n = 4096;
  bool coded = false;
  program.option("WORK", work, "banded, cholesky, wave, convolve, neighbor, elementwise or field");
  program.option("--size", n, "Elements along each side", 1);
  program.flag("--codec", coded, "zfp(1e-6) for the field, and otherwise constant_leaves()");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    works.at(work)({program, ctx, n, coded});
    return true;
  });
}
