#pragma once

// The statements of a random program that reduce.

#include <algorithm>
#include <hta/hta.hpp>
#include <numeric>

#include "program.hpp"
#include "statements.hpp"

namespace random_test {

template <int N>
void reduce_to_number(Program<N>& p) {
  const auto a = p.operands.any();
  const auto b = p.operands.source(a.model.shape());
  const std::vector<double> x = a.model.read().data, y = b.model.read().data;
  const double sum = std::accumulate(x.begin(), x.end(), 0.0);
  const auto listed = [&](const std::string& call) {
    p.script.note(call + ';');
    return call;
  };
  const index_t kind = p.script.between(0, x.empty() ? 3 : 4);
  if (kind == 0) {
    const std::string name = listed(text("sum(", a.name, ')'));
    p.expect(hta::sum(*a), sum, name);
  } else if (kind == 1) {
    const std::string name = listed(text("dot(", a.name, ", ", b.name, ')'));
    p.expect(hta::dot(*a, *b), std::inner_product(x.begin(), x.end(), y.begin(), 0.0), name);
  } else if (kind == 2) {
    const std::string name = listed(text("reduce(", a.name, ", 5, plus)"));
    p.expect(hta::reduce(*a, 5.0, std::plus<>()), 5 + sum, name);
  } else if (kind == 3) {
    const std::string name = listed(text("map_reduce(5, plus, sum of a leaf, in(", a.name, "))"));
    const auto per_leaf = [](hta::Tile<const double, N> tile) {
      double total = 0;
      for_each_element(tile, [&](const Point& i) { total += element(tile, i); });
      return total;
    };
    p.expect(hta::map_reduce(5.0, std::plus<>(), per_leaf, hta::in(*a)), 5 + sum, name);
  } else {
    const std::string name = listed(text("min(", a.name, ')'));
    p.expect(hta::min(*a), *std::min_element(x.begin(), x.end()), name);
  }
}

template <int N>
void use_future(Program<N>& p) {
  const auto t = p.operands.target();
  const auto a = p.operands.any();
  const model::Values old = t.model.read(), x = a.model.read();
  if (x.data.empty()) return;
  p.script.note(text(t.name, " -= max(", a.name, ") + 1;"));
  *t -= hta::max(*a) + 1.0;
  const double largest = *std::max_element(x.data.begin(), x.data.end());
  p.assigned(t, [&](const Point& i) { return old[i] - (largest + 1); });
}

/// Ties go to the first in row-major order, as in NumPy.
template <int N>
void find_largest(Program<N>& p) {
  const auto a = p.operands.any();
  const model::Values x = a.model.read();
  if (x.data.empty()) return;
  p.script.note(text("argmax(", a.name, ").get();"));
  const index_t first = std::max_element(x.data.begin(), x.data.end()) - x.data.begin();
  const hta::Index<N> found = hta::argmax(*a).get();
  const hta::Index<N> wanted = to_index<N>(model::point_at(first, x.shape));
  p.script.check(found == wanted, text("argmax of ", a.name, " is ", found, ", not ", wanted));
}

inline double sum_up_to(const model::Values& values, Point point, int axis, index_t end) {
  double sum = 0;
  for (point[axis] = 0; point[axis] < end; ++point[axis]) sum += values[point];
  return sum;
}

template <int N>
void scan(Program<N>& p) {
  const auto t = p.operands.target();
  const auto a = p.operands.source(t.model.shape());
  const int axis = static_cast<int>(p.script.between(0, N - 1));
  const model::Values x = a.model.read();
  p.script.note(text(t.name, " = scan(", a.name, ", ", axis, ");"));
  *t = hta::scan(*a, axis);
  p.assigned(t, [&](const Point& i) { return sum_up_to(x, i, axis, i[axis] + 1); });
}

template <int N>
void reduce_along_axis(Program<N>& p) {
  if constexpr (N > 1) {
    const auto a = p.operands.any();
    const int axis = static_cast<int>(p.script.between(0, N - 1));
    const model::Values x = a.model.read();
    Point shape = x.shape;
    shape[axis] = 1;
    const auto wanted = model::tabulate(
        shape, [&](const Point& i) { return sum_up_to(x, i, axis, x.shape[axis]); });
    const std::string name = text("sum(", a.name, ", ", axis, ')');
    p.script.note(text("gather(", name, ");"));
    p.script.check(hta::gather(hta::sum(*a, axis)), wanted.data, name);
  }
}

}  // namespace random_test
