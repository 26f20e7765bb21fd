#pragma once

#include <chrono>
#include <thread>
#include <vector>

#include "support/harness.hpp"

// The runtime's tests share few instantiations, since they are built for several sanitizers.

namespace test {

using Vector = hta::HTA<double, 1>;
using In = hta::Tile<const double, 1>;
using Out = hta::Tile<double, 1>;
using Kernel = std::function<void(Out)>;

inline void sleep_ms(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

/// Zeros in `tiles` tiles of `size`; tile k is on rank `(first + k * step) % ranks`.
inline Vector vector_on(hta::Context& ctx, int tiles, int size, int first, int step = 0) {
  const auto owner = [&](hta::Index<1> k) { return (first + k[0] * step) % ctx.ranks(); };
  return {
      ctx, hta::Tiling<1>::by_size({tiles * size}, {size}), {.distribution = hta::mapped(owner)}};
}

inline void count_up(const hta::View<double, 1>& x) {
  hta::generate(x, [](hta::Index<1> i) { return static_cast<double>(i[0]); });
}

inline std::vector<double> counted(int size) {
  std::vector<double> values(size);
  for (int i = 0; i < size; ++i) values[i] = i;
  return values;
}

/// One task that may run after this returns.
inline void run_ahead(const hta::View<double, 1>& x, Kernel kernel) {
  hta::execute(hta::async(std::move(kernel)), hta::inout(x));
}

inline void add_first(const hta::View<double, 1>& to, const hta::View<const double, 1>& from) {
  hta::execute([](Out y, In x) { y(0) += x(0); }, hta::inout(to), hta::in(from));
}

inline std::uint64_t messages(hta::Context& ctx) {
  ctx.wait();
  return ctx.stats().messages_sent;
}

}  // namespace test
