#pragma once

#include <hta/hta.hpp>
#include <map>
#include <vector>

#include "program.hpp"
#include "statements.hpp"
#include "stencils.hpp"

namespace random_test {

/// Each leaf is shifted by an offset, so a leaf's edge takes new or old values from its shadows.
template <int N>
void sweep(Program<N>& p) {
  const auto t = p.operands.stencil_source(stencil_target(p).model.shape());
  model::Array array = t.model.array();
  const Point shape = t.model.shape();
  if (!array.absent.empty() || model::volume(shape) == 0) return;
  const auto a = p.operands.source(shape);
  const Point wind = p.script.point(N, -1, 1);
  Point offset{};
  for (int d = 0; d < N; ++d) offset[d] = p.script.between(-array.overlap[d], array.overlap[d]);
  // Where it would pair unequal leaves, the other operand is the target's own box.
  auto other = hta::like(*t);
  other = *a;
  p.script.note(text("sweep(", to_index<N>(wind), ", t[i] = t[i + ", to_index<N>(offset),
                     "] + a[i]); t: ", t.name, " a: ", a.name));
  const auto kernel = [offset](hta::Tile<double, N> to, hta::Tile<const double, N> from) {
    std::map<Point, double> values;
    for_each_element(to, [&](const Point& i) {
      Point at = i;
      for (int d = 0; d < N; ++d) at[d] += offset[d];
      values[i] = element(to, at) + element(from, i);
    });
    for (const auto& [i, value] : values) element(to, i) = value;
  };
  hta::sweep(to_index<N>(wind), hta::async(kernel), hta::inout(*t, hta::shadows), hta::in(other));

  // Leaves are named by their first indices in the array, times the wind.
  const model::Values x = a.model.read();
  const auto leaf_of = [&](Point global) {
    for (int d = 0; d < N; ++d)
      global[d] = array.tile_starts.back()[d][global[d]] * (wind[d] < 0 ? -1 : 1);
    return global;
  };
  std::map<Point, std::vector<Point>> leaves;
  for (index_t k = 0; k < model::volume(shape); ++k)
    leaves[leaf_of(t.model.global(model::point_at(k, shape)))].push_back(model::point_at(k, shape));
  const model::Values before = array.values;
  model::Values after = t.model.read();
  const auto place = [](model::Values& values, const Point& i) -> double& {
    return values.data[values.position(i)];
  };
  for (const auto& [leaf, elements] : leaves) {
    array.values = before;
    for (const auto& [earlier, its] : leaves) {
      bool upwind = earlier != leaf;
      for (int d = 0; d < N; ++d)
        upwind = upwind && (wind[d] == 0 ? earlier[d] == leaf[d] : earlier[d] <= leaf[d]);
      for (std::size_t k = 0; upwind && k < its.size(); ++k)
        place(array.values, t.model.global(its[k])) = after[its[k]];
    }
    for (const Point& i : elements) {
      Point at = t.model.global(i);
      for (int d = 0; d < N; ++d) at[d] += offset[d];
      place(after, i) = array.extended(at) + x[i];
    }
  }
  p.assigned(t, [&](const Point& i) { return after[i]; });
}

/// With ones below a diagonal of minus ones, the solution is a running sum.
template <int N>
void tridiagonal(Program<N>& p) {
  const auto t = p.operands.target();
  const int axis = static_cast<int>(p.script.between(0, N - 1));
  const bool down = p.script.one_in(2);
  const model::Values d = t.model.read();
  p.script.note(
      text("solve_tridiagonal(", down ? "1, -1, 0, " : "0, -1, 1, ", t.name, ", ", axis, ");"));
  hta::solve_tridiagonal(down ? 1.0 : 0.0, -1.0, down ? 0.0 : 1.0, *t, axis);
  p.assigned(t, [&](Point i) {
    double sum = 0;
    for (; i[axis] >= 0 && i[axis] < d.shape[axis]; i[axis] += down ? -1 : 1) sum -= d[i];
    return sum;
  });
}

}  // namespace random_test
