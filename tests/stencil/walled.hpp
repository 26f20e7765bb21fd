#pragma once

#include <array>
#include <functional>
#include <hta/hta.hpp>
#include <vector>

#include "field.hpp"

namespace stencil_test {

enum class Rule { fixed, periodic, mirror, wall, slope };

/// An array of noise with a rule at each end of each axis, and its plain twin.
template <int N>
struct Walled {
  using Rules = std::array<std::array<Rule, 2>, N>;

  Rules rules;
  /// On the boundary, by the index of the element beside it.
  std::function<double(Index<N>)> given;
  Index<N> shape;
  std::vector<double> values;
  hta::HTA<double, N> array;

  Walled(hta::Context& ctx, const Tiling<N>& tiling, const Rules& ends,
         hta::Options<N> options = {.overlap = 1}, int seed = 1)
      : rules(ends),
        given([](const Index<N>& at) { return reference::noise(at, 77); }),
        shape(tiling.shape()),
        values(reference::tabulate(
            shape, [&](const Index<N>& at) { return 1.0 * reference::noise(at, seed); })),
        array(ctx, tiling, with_rules(options)) {
    hta::scatter(array, values);
  }

  hta::Boundary boundary(int d) const {
    const auto side = [&](Rule rule) {
      return rule == Rule::fixed    ? hta::fixed(5)
             : rule == Rule::mirror ? hta::mirror
             : rule == Rule::wall   ? hta::wall(given)
                                    : hta::slope(given);
    };
    return rules[d][0] == Rule::periodic ? hta::periodic
                                         : hta::sides(side(rules[d][0]), side(rules[d][1]));
  }

  hta::Options<N> with_rules(hta::Options<N> options) const {
    for (int d = 0; d < N; ++d) options.boundary[d] = boundary(d);
    return options;
  }

  /// From the definitions, the last axis outermost.
  double operator[](Index<N> at) const {
    for (int d = N - 1; d >= 0; --d) {
      const index_t n = shape[d];
      if (at[d] >= 0 && at[d] < n) continue;
      const bool high = at[d] >= n;
      const index_t depth = high ? at[d] - n : -1 - at[d];
      const Rule rule = rules[d][high];
      if (rule == Rule::fixed) return 5;
      at[d] = rule == Rule::periodic ? at[d] + (high ? -n : n) : high ? n - 1 - depth : depth;
      Index<N> beside = folded(at);
      beside[d] = high ? n - 1 : 0;
      if (rule == Rule::wall) return 2 * given(beside) - (*this)[at];
      return (*this)[at] + (rule == Rule::slope ? (2 * depth + 1) * given(beside) : 0);
    }
    index_t flat = 0;
    for (int d = 0; d < N; ++d) flat = flat * shape[d] + at[d];
    return values[flat];
  }

  Index<N> folded(Index<N> at) const {
    for (int d = 0; d < N; ++d) {
      const index_t period = (rules[d][0] == Rule::periodic ? 1 : 2) * shape[d];
      at[d] = (at[d] % period + period) % period;
      if (at[d] >= shape[d]) at[d] = period - 1 - at[d];
    }
    return at;
  }
};

/// Between them they have every rule, and every pair of kinds at a corner.
inline const std::array<Walled<2>::Rules, 4> mixed_rules{{
    {{{Rule::wall, Rule::slope}, {Rule::slope, Rule::wall}}},
    {{{Rule::fixed, Rule::mirror}, {Rule::wall, Rule::fixed}}},
    {{{Rule::periodic, Rule::periodic}, {Rule::wall, Rule::slope}}},
    {{{Rule::slope, Rule::wall}, {Rule::periodic, Rule::periodic}}},
}};

/// Whether an array or expression has the values of `expected`.
template <int N>
bool equals(const hta::HTA<double, N>& value,
            const std::type_identity_t<std::function<double(Index<N>)>>& expected) {
  return holds(value, expected);
}

}  // namespace stencil_test
