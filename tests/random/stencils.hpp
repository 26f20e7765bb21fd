#pragma once

// The statements of a random program that read shadows.

#include <array>
#include <hta/hta.hpp>

#include "program.hpp"

namespace random_test {

/// The element at `index + offset` of a box, which may lie outside it and outside its array.
template <int N>
double around(const Operand<N>& box, Point index, const Point& offset = {}) {
  const Point origin = box.model.global({});
  for (int d = 0; d < N; ++d) index[d] += origin[d] + offset[d];
  return box.model.array().extended(index);
}

/// Whole arrays half of the time, since they are the ones that stencils usually write.
template <int N>
Operand<N> stencil_target(Program<N>& p) {
  auto& entry = p.operands.any_entry();
  if (p.script.one_in(2) && entry.model->absent.empty()) return Operands<N>::whole(entry);
  return p.operands.target();
}

template <int N>
void neighbors(Program<N>& p) {
  const auto t = stencil_target(p);
  const auto a = p.operands.stencil_source(t.model.shape());
  Point first{}, second{};
  for (int d = 0; d < N; ++d) {
    const index_t reach = a.model.array().overlap[d];
    first[d] = p.script.between(-reach, reach);
    second[d] = p.script.one_in(2) ? 0 : p.script.between(-reach, reach);
  }
  p.script.note(text(t.name, " = neighbor(a, ", to_index<N>(first), ") - neighbor(a, ",
                     to_index<N>(second), "); a: ", a.name));
  *t = hta::neighbor(*a, to_index<N>(first)) - hta::neighbor(*a, to_index<N>(second));
  p.assigned(t, [&](const Point& i) { return around(a, i, first) - around(a, i, second); });
}

template <int N>
struct RandomStencil {
  explicit RandomStencil(Script& script) {
    for (double& weight : stencil.weights) {
      const index_t value = script.between(-1, 2);
      weight = static_cast<double>(value);
      name += text(name.empty() ? "" : " ", value);
    }
  }

  /// The sum over the offsets in {-1, 0, 1}^N of their weight times `term`.
  double sum(const std::function<double(const Point&)>& term) const {
    Point cube = model::unit_shape;
    std::fill_n(cube.begin(), N, 3);
    double total = 0;
    for (index_t k = 0; k < model::volume(cube); ++k) {
      Point offset = model::point_at(k, cube);
      int away = 0;
      for (int d = 0; d < N; ++d) away += --offset[d] != 0 ? 1 : 0;
      if (stencil.weights[away] != 0) total += stencil.weights[away] * term(offset);
    }
    return total;
  }

  hta::BoxStencil<N> stencil;
  std::string name;
};

template <int N>
void convolve(Program<N>& p) {
  const auto t = stencil_target(p);
  const auto a = p.operands.stencil_source(t.model.shape());
  const auto b = p.operands.source(t.model.shape());
  const RandomStencil<N> w(p.script);
  const model::Values y = b.model.read();
  const double scale = p.script.one_in(2) ? 1 : 2;
  p.script.note(text(t.name, " = ", b.name, scale == 1 ? " - " : " - 2 * ", "convolve(", w.name,
                     ", ", a.name, ");"));
  if (scale == 1) {
    *t = *b - hta::convolve(w.stencil, *a);
  } else {
    *t = *b - scale * hta::convolve(w.stencil, *a);
  }
  p.assigned(t, [&](const Point& i) {
    return y[i] - scale * w.sum([&](const Point& offset) { return around(a, i, offset); });
  });
}

template <int N>
void coarsen(Program<N>& p, const Operand<N>& coarse, const Operand<N>& fine) {
  const RandomStencil<N> w(p.script);
  p.script.note(text(coarse.name, " = coarsen(", w.name, ", ", fine.name, ");"));
  *coarse = hta::coarsen(w.stencil, *fine);
  p.assigned(coarse, [&](Point i) {
    for (int d = 0; d < N; ++d) i[d] = 2 * i[d] + 1;
    return w.sum([&](const Point& offset) { return around(fine, i, offset); });
  });
}

template <int N>
void refine(Program<N>& p, const Operand<N>& fine, const Operand<N>& coarse) {
  const RandomStencil<N> w(p.script);
  const model::Values old = fine.model.read();
  p.script.note(text(fine.name, " += refine(", w.name, ", ", coarse.name, ");"));
  *fine += hta::refine(w.stencil, *coarse);
  p.assigned(fine, [&](const Point& i) {
    return old[i] + w.sum([&](const Point& offset) {
      Point j{};
      for (int d = 0; d < N; ++d) {
        if ((i[d] - 1 - offset[d]) % 2 != 0) return 0.0;
        j[d] = (i[d] - 1 - offset[d]) / 2;
      }
      return around(coarse, j);
    });
  });
}

template <int N>
void change_grid(Program<N>& p) {
  auto t = stencil_target(p);
  Point half = t.model.shape();
  Point even = half;
  for (int d = 0; d < N; ++d) even[d] = 2 * (half[d] /= 2);
  const bool down = p.script.one_in(2);
  p.operands.slice(t, [&](int d) { return model::Steps{0, down ? half[d] : even[d], 1}; });
  const auto a = p.operands.stencil_source(down ? even : half);
  return down ? coarsen(p, t, a) : refine(p, t, a);
}

}  // namespace random_test
