#pragma once

#include <hta/linalg.hpp>
#include <vector>

#include "dense.hpp"
#include "support/harness.hpp"

// Between the reference's matrices and distributed arrays.

namespace arrays {

using hta::index_t;

struct Placement {
  hta::Index<2> tile{3, 3};
  hta::Options<2> options{.distribution = hta::cyclic()};
};

template <class T>
hta::HTA<T, 2> spread(hta::Context& ctx, const dense::Matrix& values, const hta::Tiling<2>& tiling,
                      const hta::Options<2>& options) {
  hta::HTA<T, 2> array(ctx, tiling, options);
  hta::generate(array, [&](hta::Index<2> i) { return dense::narrow<T>(values(i[0], i[1])); });
  return array;
}

template <class T>
hta::HTA<T, 2> spread(hta::Context& ctx, const dense::Matrix& values, const Placement& how = {}) {
  return spread<T>(ctx, values, hta::Tiling<2>::by_size({values.rows, values.columns}, how.tile),
                   how.options);
}

template <class T>
hta::HTA<T, 1> spread_vector(hta::Context& ctx, const dense::Matrix& values, index_t tile) {
  hta::HTA<T, 1> array(ctx, hta::Tiling<1>::by_size({values.values.size()}, {tile}));
  hta::generate(array, [&](hta::Index<1> i) { return dense::narrow<T>(values.values[i[0]]); });
  return array;
}

/// A vector comes back as a column.
template <class T, int N>
dense::Matrix collect(const hta::HTA<T, N>& array) {
  const std::vector<T> flat = hta::gather(array);
  return {array.shape()[0], N == 1 ? 1 : array.shape()[N - 1], {flat.begin(), flat.end()}};
}

/// Every grid of all the ranks: 1 x 2 and 2 x 1 on two, 2 x 3 and 3 x 2 on six.
inline std::vector<hta::Distribution> grids(const hta::Context& ctx) {
  if (ctx.ranks() == 6) return {hta::cyclic({2, 3}), hta::cyclic({3, 2})};
  if (ctx.ranks() == 1) return {hta::cyclic({1, 1})};
  return {hta::cyclic({1, ctx.ranks()}), hta::cyclic({ctx.ranks(), 1})};
}

/// Owners that form no grid.
inline hta::Distribution scattered(const hta::Context& ctx) {
  return hta::mapped([n = ctx.ranks()](hta::Index<2> t) { return (t[0] * t[1] + t[1] / 2) % n; });
}

/// Bytes that all ranks have sent so far, less those of earlier calls.
class Traffic {
 public:
  explicit Traffic(hta::Context& ctx) : ctx_(ctx) { restart(); }

  index_t bytes() {
    ctx_.wait();
    const auto mine = static_cast<index_t>(ctx_.stats().bytes_sent - before_);
    hta::HTA<index_t, 1> all(ctx_, hta::Tiling<1>::by_size({ctx_.ranks()}, {1}));
    hta::generate(all, [=](hta::Index<1>) { return mine; });
    const index_t total = hta::sum(all).get();
    restart();
    return total;
  }

 private:
  void restart() {
    ctx_.wait();
    before_ = ctx_.stats().bytes_sent;
  }

  hta::Context& ctx_;
  std::uint64_t before_ = 0;
};

}  // namespace arrays
