#pragma once

// Statements for flows and for everyday array work. Each has one implementation for all dimensions,
// so to spare the compiler only programs of matrices draw them.

#include <array>
#include <hta/hta.hpp>
#include <utility>
#include <vector>

#include "program.hpp"
#include "stencils.hpp"

namespace random_test {

inline void stencil_of_expression(Program<2>& p) {
  const auto t = stencil_target(p);
  const auto a = p.operands.stencil_source(t.model.shape());
  const auto b = p.operands.stencil_source(t.model.shape());
  const Point offset = p.script.point(2, -1, 1);
  const bool shifts = p.script.one_in(2);
  p.script.note(text(t.name, shifts ? " = neighbor(a * b, " : " = convolve(star 2, ",
                     to_index<2>(offset), "; a * b); a: ", a.name, " b: ", b.name));
  if (shifts) {
    *t = hta::neighbor(*a * *b, to_index<2>(offset));
  } else {
    *t = hta::convolve(hta::star_stencil<2>(2, offset[0], offset[1]), *a * *b);
  }
  p.assigned(t, [&](const Point& i) {
    const auto at = [&](const Point& step) { return around(a, i, step) * around(b, i, step); };
    if (shifts) return at(offset);
    return 2 * at({}) + offset[0] * (at({-1}) + at({1})) + offset[1] * (at({0, -1}) + at({0, 1}));
  });
}

inline void one_colour(Program<2>& p) {
  const auto a = p.operands.stencil_source(stencil_target(p).model.shape());
  const bool in_place = a.model.array().absent.empty() && !p.script.one_in(3);
  const auto t = in_place ? a : p.operands.target(a.model.shape());
  const RandomStencil<2> w(p.script);
  const int colour = static_cast<int>(p.script.between(0, 1));
  const model::Values old = t.model.read();
  p.script.note(
      text("checkerboard(", t.name, ", ", colour, ") = convolve(", w.name, ", ", a.name, ");"));
  hta::checkerboard(*t, colour) = hta::convolve(w.stencil, *a);
  p.assigned(t, [&](const Point& i) {
    if ((i[0] + i[1]) % 2 != colour) return old[i];
    return w.sum([&](const Point& offset) { return around(a, i, offset); });
  });
}

/// Scaled back to integers.
inline void change_cells(Program<2>& p) {
  auto t = stencil_target(p);
  Point half = t.model.shape();
  Point even = half;
  for (int d = 0; d < 2; ++d) even[d] = 2 * (half[d] /= 2);
  const bool down = p.script.one_in(2);
  p.operands.slice(t, [&](int d) { return model::Steps{0, down ? half[d] : even[d], 1}; });
  const auto a = p.operands.stencil_source(down ? even : half);
  p.script.note(
      text(t.name, down ? " = coarsen" : " = refine", "(cell_centred, ", a.name, "); *= 16"));
  if (down) {
    *t = hta::coarsen(hta::cell_centred, *a);
  } else {
    *t = hta::refine(hta::cell_centred, *a);
  }
  *t *= 16.0;
  p.assigned(t, [&](const Point& i) {
    double sum = 0;
    for (const Point& far : {Point{0, 0}, {0, 1}, {1, 0}, {1, 1}}) {
      const auto beside = [&](int d) { return i[d] / 2 + far[d] * (2 * (i[d] % 2) - 1); };
      sum += down ? 4 * around(a, {2 * i[0], 2 * i[1]}, far)
                  : (3 - 2 * far[0]) * (3 - 2 * far[1]) * around(a, {beside(0), beside(1)});
    }
    return sum;
  });
}

inline void broadcast(Program<2>& p) {
  const auto t = p.operands.target();
  Point shape = t.model.shape();
  const int axis = static_cast<int>(p.script.between(0, 1));
  const auto v = p.pool<1>().source({shape[1 - axis], 1, 1, 1, 1, 1});
  const Point repeats = p.script.point(2, 0, 1);
  for (int d = 0; d < 2; ++d) shape[d] = repeats[d] == 1 ? 1 : shape[d];
  const auto a = p.operands.source(shape);
  const model::Values x = a.model.read(), y = v.model.read();
  p.script.note(text(t.name, " = broadcast(", a.name, ") - broadcast(expand_dims(", v.name, ", ",
                     axis, "));"));
  *t = hta::broadcast(*a, (*t).shape()) - hta::broadcast(hta::expand_dims(*v, axis), (*t).shape());
  p.assigned(t, [&](const Point& i) {
    return x[{i[0] % shape[0], i[1] % shape[1]}] - y[{i[1 - axis]}];
  });
}

inline void affine_reads(Program<2>& p) {
  const auto t = p.operands.target();
  const Point shape = t.model.shape();
  std::vector<model::List> matrix[2];
  Point offset[2]{};
  Point room = model::unit_shape;
  for (int k = 0; k < 4; ++k) {
    const Point row = p.script.point(2, -1, p.script.between(1, 2));
    matrix[k / 2].push_back({row[0], row[1]});
    const index_t down = row[0] * std::max<index_t>(shape[0] - 1, 0),
                  right = row[1] * std::max<index_t>(shape[1] - 1, 0);
    offset[k / 2][k % 2] = -std::min<index_t>(down, 0) - std::min<index_t>(right, 0);
    room[k % 2] = std::max(room[k % 2], 1 + std::abs(down) + std::abs(right));
    p.script.note(text("// row ", k % 2, " of M", k / 2, ": ", to_index<2>(row)));
  }
  const auto a = p.operands.source(room);
  const model::Values old = t.model.read(), x = a.model.read();
  const bool polygons = p.script.one_in(2);
  p.script.note(text(t.name, " += affine(", a.name, ", M0) - affine(the same, M1);",
                     polygons ? " // in polygons" : ""));
  const auto read = [&](int k) {
    return hta::affine(*a, (*t).shape(), matrix[k], to_index<2>(offset[k]));
  };
  hta::with_tile_order(p.ctx, polygons ? hta::TileOrder::polygons : hta::TileOrder::automatic,
                       [&] { *t += read(0) - read(1); });
  const auto element = [&](int k, const Point& i) {
    Point at = offset[k];
    for (int s = 0; s < 2; ++s) at[s] += matrix[k][s][0] * i[0] + matrix[k][s][1] * i[1];
    return x[at];
  };
  p.assigned(t, [&](const Point& i) { return old[i] + (element(0, i) - element(1, i)); });
}

inline void two_targets(Program<2>& p) {
  const auto t = p.operands.target();
  const auto u = p.operands.target(t.model.shape(), &t.model.array());
  const auto a = p.script.one_in(2) ? u : p.operands.source(t.model.shape());
  const model::Values old = t.model.read(), x = a.model.read();
  p.script.note(text("tie(t, ", u.name, ") = map({t + a, t - a}); t: ", t.name, " a: ", a.name));
  hta::tie(*t, *u) = hta::map([](double f, double g) { return std::pair(f + g, f - g); }, *t, *a);
  p.assigned(t, [&](const Point& i) { return old[i] + x[i]; });
  p.assigned(u, [&](const Point& i) { return old[i] - x[i]; });
}

inline void cells_and_nodes(Program<2>& p) {
  using Real = hta::Pack<double>;
  const auto t = stencil_target(p);
  Point cells = t.model.shape();
  if (model::volume(cells) == 0) return;
  for (int d = 0; d < 2; ++d) --cells[d];
  const auto x = p.operands.stencil_source(t.model.shape());
  const auto a = p.operands.source(cells);
  const model::Values nodes = x.model.read(), weights = a.model.read();
  const auto opposite = hta::vectorised([](std::array<Real, 4> at, Real w) {
    return std::array{at[3] + w, at[2] - w, at[1], at[0]};
  });
  p.script.note(
      text(t.name, " = sum_corners(map(opposite, corners(", x.name, "), ", a.name, "));"));
  *t = hta::sum_corners(hta::map(opposite, hta::corners(*x), *a));
  p.assigned(t, [&](const Point& i) {
    double sum = 0;
    for (const Point& c : {Point{0, 0}, {0, 1}, {1, 0}, {1, 1}}) {
      const Point cell{i[0] - c[0], i[1] - c[1]};
      if (cell[0] < 0 || cell[1] < 0 || cell[0] == cells[0] || cell[1] == cells[1]) continue;
      sum += nodes[{cell[0] + 1 - c[0], cell[1] + 1 - c[1]}] +
             (1 - c[0]) * (1 - 2 * c[1]) * weights[cell];
    }
    return sum;
  });
}

inline void scatter_and_count(Program<2>& p) {
  const auto t = p.operands.target();
  const index_t salt = p.script.between(0, 1000);
  const auto value = [&](const Point& i) { return pattern(i, salt); };
  const model::Values values = model::tabulate(t.model.shape(), value);
  p.script.note(text("scatter(", t.name, ", pattern ", salt, ");"));
  hta::scatter(*t, values.data);
  p.assigned(t, value);

  const auto a = p.operands.source(t.model.shape());
  const model::Values weights = a.model.read();
  std::vector<double> sums(41);
  for (std::size_t k = 0; k < values.data.size(); ++k)
    sums.at(static_cast<std::size_t>(values.data[k] + 20)) += weights.data[k];
  const std::string name = text("bincount(", t.name, " + 20, ", a.name, ", 41)");
  p.script.note(name);
  const auto bin = hta::map([](double x) { return static_cast<int>(x) + 20; }, *t);
  p.expect(hta::bincount(bin, *a, 41), sums, name);
}

}  // namespace random_test
