// A program that ends in each of the ways that examples/common must report.

#include <hta/hta.hpp>
#include <stdexcept>
#include <string>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "npb/common/random.hpp"

namespace {

constexpr double draw_after(std::uint64_t drawn) { return npb::Random(drawn).next() * 0x1p46; }

// NPB's published states.
static_assert(draw_after(0) == 55909509111989);
static_assert(draw_after(2) == 45573031421645);
static_assert(draw_after(999999) == 50447193586593);

/// The digest ignores the layout, and sees a sign bit or two elements changing places.
bool digest_is_sound(hta::HTA<double, 2>& A) {
  const std::string digest = example::digest(A);
  hta::HTA<double, 2> B(A.context(), hta::Tiling<2>::by_count(A.shape(), {2, 5}),
                        {.distribution = hta::cyclic(), .order = hta::column_major});
  B = A;
  const bool same = example::digest(B) == digest;
  B.set({0, 0}, -0.0);
  const bool sees_sign = example::digest(B) != digest;
  B = hta::transpose(A);
  return same && sees_sign && example::digest(B) != digest;
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("probe", "Ends as it is told to.");
  std::int64_t n = 20;
  std::string ending = "verified";
  program.option("--size", n, "Rows and columns");
  program.choice("--end", ending, {"verified", "wrong", "task", "last-rank"}, "How");

  return program.run(argc, argv, [&](hta::Context& ctx) {
    program.require_memory(16.0 * n * n, "size " + std::to_string(n));
    if (ending == "last-rank" && ctx.rank() == ctx.ranks() - 1) {
      throw std::runtime_error("two\nlines");
    }
    const hta::index_t tile = program.tile(8);
    hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({n, n}, {tile, tile}));
    program.timed([&] {
      hta::generate(A, [&](hta::Index<2> i) {
        if (ending == "task" && i[0] == n - 1) throw std::runtime_error("the last row failed");
        return 100.0 * i[0] + i[1];
      });
      A += 2.0 * hta::transpose(A);
    });
    program.print("not for JSON");
    program.report("size", n);
    program.report("text", std::string("a \"name\"\\\n\xff"));
    program.report("digest", example::digest(A));
    return digest_is_sound(A) && ending != "wrong";
  });
}
