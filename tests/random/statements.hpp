#pragma once

// Each function adds one statement to a program: it lists it, runs it, and updates the model.

#include <algorithm>
#include <hta/hta.hpp>

#include "program.hpp"

namespace random_test {

template <int N>
void elementwise(Program<N>& p) {
  const auto t = p.operands.target();
  const auto a = p.operands.source(t.model.shape());
  const auto b = p.operands.source(t.model.shape());
  const model::Values old = t.model.read(), x = a.model.read(), y = b.model.read();
  switch (p.script.between(0, 4)) {
    case 0:
      p.script.note(text(t.name, " = ", a.name, ';'));
      *t = *a;
      return p.assigned(t, [&](const Point& i) { return x[i]; });
    case 1:
      p.script.note(text(t.name, " = 3;"));
      *t = 3.0;
      return p.assigned(t, [](const Point&) { return 3.0; });
    case 2:
      p.script.note(text(t.name, " += ", a.name, ';'));
      *t += *a;
      return p.assigned(t, [&](const Point& i) { return old[i] + x[i]; });
    case 3:
      p.script.note(text(t.name, " -= 2 * ", a.name, " * ", b.name, ';'));
      *t -= 2.0 * *a * *b;
      return p.assigned(t, [&](const Point& i) { return old[i] - 2 * x[i] * y[i]; });
    default:
      p.script.note(text(t.name, " = where(a > b, a, -abs(b)); a: ", a.name, " b: ", b.name));
      *t = hta::where(*a > *b, *a, -hta::abs(*b));
      return p.assigned(t, [&](const Point& i) { return x[i] > y[i] ? x[i] : -std::abs(y[i]); });
  }
}

/// A product leaves zeros alone, so its target may have absent tiles.
template <int N>
void scale(Program<N>& p) {
  const auto t = p.operands.any();
  const auto a = p.operands.source(t.model.shape());
  const model::Values old = t.model.read(), x = a.model.read();
  p.script.note(text(t.name, " *= ", a.name, ';'));
  *t *= *a;
  p.assigned(t, [&](const Point& i) { return old[i] * x[i]; });
}

template <int N>
void shift(Program<N>& p) {
  const auto t = p.operands.target();
  const Point shape = t.model.shape();
  const auto a = p.operands.source(shape);
  const Point by = p.script.point(N, -20, 20);
  const model::Values x = a.model.read();
  p.script.note(text(t.name, " = circshift(", a.name, ", ", to_index<N>(by), ");"));
  *t = hta::circshift(*a, to_index<N>(by));
  p.assigned(t, [&](Point i) {
    for (int d = 0; d < N; ++d) i[d] = ((i[d] - by[d]) % shape[d] + shape[d]) % shape[d];
    return x[i];
  });
}

template <int N>
void permute(Program<N>& p) {
  const auto t = p.operands.target();
  Point order{0, 1, 2, 3, 4, 5};
  for (int d = 1; d < N; ++d) std::swap(order[d], order[p.script.between(0, d)]);
  const auto scatter = [&](const Point& point) {
    Point result{};
    for (int d = 0; d < model::axes; ++d) result[order[d]] = point[d];
    return result;
  };
  const auto a = p.operands.source(scatter(t.model.shape()));
  const model::Values old = t.model.read(), x = a.model.read();
  const bool adds = p.script.one_in(2);
  p.script.note(
      text(t.name, adds ? " += " : " = ", "permute(", a.name, ", ", to_index<N>(order), ");"));
  if (adds) {
    *t += hta::permute(*a, to_index<N>(order));
  } else {
    *t = hta::permute(*a, to_index<N>(order));
  }
  p.assigned(t, [&](const Point& i) { return (adds ? old[i] : 0) + x[scatter(i)]; });
}

template <int N>
void repeat(Program<N>& p) {
  const auto t = p.operands.target();
  Point period = t.model.shape();
  Point times = p.script.point(N, 1, 4);
  for (int d = 0; d < N; ++d) {
    while (period[d] % times[d] != 0) --times[d];
    period[d] /= times[d];
  }
  const auto a = p.operands.source(period);
  const model::Values x = a.model.read();
  p.script.note(text(t.name, " = repmat(", a.name, ", ", to_index<N>(times), ");"));
  *t = hta::repmat(*a, to_index<N>(times));
  p.assigned(t, [&](Point i) {
    for (int d = 0; d < N; ++d) i[d] %= period[d];
    return x[i];
  });
}

template <int N>
void generate(Program<N>& p) {
  const auto t = p.operands.any();
  const auto a = p.operands.source(t.model.shape());
  const model::Values x = a.model.read();
  p.script.note(text("generate(", t.name, ", (i, x) -> pattern 5 - x, ", a.name, ");"));
  const auto function = [](hta::Index<N> i, double v) { return pattern(to_point(i), 5) - v; };
  hta::generate(*t, function, *a);
  p.assigned(t, [&](const Point& i) { return pattern(t.model.global(i), 5) - x[i]; });
}

template <class T, int N, class Visit>
void for_each_element(const hta::Tile<T, N>& tile, Visit visit) {
  Point shape = model::unit_shape;
  for (int d = 0; d < N; ++d) shape[d] = tile.extent(d);
  for (index_t k = 0; k < model::volume(shape); ++k) visit(model::point_at(k, shape));
}

template <class T, int N>
T& element(const hta::Tile<T, N>& tile, const Point& point) {
  index_t offset = 0;
  for (int d = 0; d < N; ++d) offset += point[d] * tile.stride(d);
  return tile.data()[offset];
}

template <int N>
void map_leaves(Program<N>& p) {
  const auto t = p.operands.any();
  const model::Values old = t.model.read();
  const bool anywhere = p.script.one_in(2);
  p.script.note(text(anywhere ? "hmap(anywhere, " : "hmap(", "x -> 1 - x, inout(", t.name, "));"));
  const auto kernel = [](hta::Tile<double, N> tile) {
    for_each_element(tile, [&](const Point& i) { element(tile, i) = 1 - element(tile, i); });
  };
  anywhere ? hta::hmap(hta::anywhere, kernel, hta::inout(*t)) : hta::hmap(kernel, hta::inout(*t));
  p.assigned(t, [&](const Point& i) { return 1 - old[i]; });
}

/// The kernel reads its input backwards, so it would see any of its own writes.
template <int N>
void execute(Program<N>& p) {
  const auto t = p.operands.target();
  const auto a = p.operands.source(t.model.shape());
  const model::Values old = t.model.read(), x = a.model.read();
  p.script.note(text("execute(add reversed, inout(", t.name, "), in(", a.name, "));"));
  const auto kernel = [](hta::Tile<double, N> to, hta::Tile<const double, N> from) {
    for_each_element(to, [&](const Point& i) {
      Point reversed = i;
      reversed[0] = from.extent(0) - 1 - i[0];
      element(to, i) += element(from, reversed);
    });
  };
  hta::execute(kernel, hta::inout(*t), hta::in(*a));
  p.assigned(t, [&](const Point& i) {
    Point reversed = i;
    reversed[0] = x.shape[0] - 1 - i[0];
    return old[i] + x[reversed];
  });
}

template <int N>
void swap_values(Program<N>& p) {
  const auto t = p.operands.target();
  const auto a = p.operands.source(t.model.shape());
  if (&a.model.array() == &t.model.array() || !a.model.array().absent.empty()) return;
  const model::Values old = t.model.read(), x = a.model.read();
  p.script.note(text("swap_values(", t.name, ", ", a.name, ");"));
  hta::swap_values(*t, *a);
  t.model.write(x);
  a.model.write(old);
}

template <int N>
void one_element(Program<N>& p) {
  const auto t = p.operands.target();
  const model::Values old = t.model.read();
  if (old.data.empty()) return;
  const Point at = model::point_at(p.script.between(0, std::ssize(old.data) - 1), old.shape);
  if (p.script.one_in(2)) {
    p.script.note(text(t.name, ".get(", to_index<N>(at), ");"));
    return p.script.check((*t).get(to_index<N>(at)), old[at], "get of " + t.name);
  }
  p.script.note(text(t.name, ".set(", to_index<N>(at), ", 77);"));
  (*t).set(to_index<N>(at), 77.0);
  p.assigned(t, [&](const Point& i) { return i == at ? 77 : old[i]; });
}

/// Arrays are copied, swapped and destroyed while their tasks are still pending.
template <int N>
void lifetime(Program<N>& p) {
  auto& first = p.operands.any_entry();
  auto& second = p.operands.any_entry();
  const index_t kind = p.script.between(0, 2);
  if (kind == 0) {
    p.script.note(text("swap(", first.name, ", ", second.name, ");"));
    swap(first.array, second.array);
    swap(first.model, second.model);
  } else if (kind == 1) {
    p.script.note(text("auto copy = ", second.name, "; swap(copy, ", first.name, ");"));
    auto copy = second.array;
    swap(copy, first.array);
    first.model = std::make_shared<model::Array>(*second.model);
  } else {
    const auto t = p.operands.target();
    const auto a = p.operands.source(t.model.shape());
    const model::Values x = a.model.read();
    p.script.note(text(t.name, " = eval(-", a.name, ");"));
    *t = hta::eval(-*a);
    p.assigned(t, [&](const Point& i) { return -x[i]; });
  }
}

template <int N>
void synchronise(Program<N>& p) {
  if (p.script.one_in(2)) return p.compare(p.operands.any());
  p.wait();
}

}  // namespace random_test
