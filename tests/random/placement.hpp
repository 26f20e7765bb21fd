#pragma once

// Statements that move tiles or work between ranks.

#include <hta/hta.hpp>

#include "program.hpp"
#include "statements.hpp"
#include "stencils.hpp"
#include "trials.hpp"

namespace random_test {

/// The move comes between the making of an expression and its use.
template <int N>
void move_tiles(Program<N>& p) {
  const auto t = p.operands.target();
  const auto a = p.operands.source(t.model.shape());
  const model::Values x = a.model.read();
  const auto& first = p.script.one_in(2) ? *t.array : *a.array;
  const auto& second = a.array->tiles() == first.tiles() ? *a.array : first;
  const index_t kind = p.script.between(0, 3);
  const index_t salt = p.script.between(0, 1000);
  std::string line = kind < 2 ? "redistribute(" : kind == 2 ? "rebalance(pattern" : "rebalance(";
  hta::Options<N> options;
  model::Array unused;
  if (kind < 2) Layouts<N>(p.script, unused, line).choose_distribution(options, p.ctx.ranks());
  p.script.note(text("auto e = -", a.name, "; ", line, " ...); ", t.name, " = e;"));
  const auto negated = -*a;
  const auto cost = [salt](hta::Index<N> tile) { return pattern(to_point(tile), salt) + 20; };
  perform(p, t, a, true, [&] {
    if (kind < 2) hta::redistribute(options.distribution, first, second);
    if (kind == 2) hta::rebalance(cost, first, second);
    if (kind == 3) hta::rebalance(first, second);
    *t = negated;
  });
  p.assigned(t, [&](const Point& i) { return -x[i]; });
}

/// Each leaf reads a corner of its shadows, and a future.
template <int N>
void map_anywhere(Program<N>& p) {
  const auto u = p.operands.target();
  const auto a = p.operands.stencil_source(u.model.shape());
  if (!a.model.array().absent.empty()) return;
  const index_t kind = p.script.between(0, 2);
  Point offset{};
  for (int d = 0; d < N; ++d) offset[d] = p.script.between(-1, 1);
  const model::Values old = u.model.read();
  const model::Values x =
      model::tabulate(old.shape, [&](const Point& i) { return around(a, i, offset); });
  const char* const accesses[] = {"out(", "inout(", "add_to("};
  p.script.note(text("t = like(a); t = u; hmap(anywhere, t[i] += a[i + ", to_index<N>(offset),
                     "], in(a, shadows), ", accesses[kind], "t), in(Future(", kind,
                     "))); u = t; a: ", a.name, " u: ", u.name));
  const auto kernel = [offset](hta::Tile<const double, N> from, hta::Tile<double, N> to,
                               index_t keeps) {
    for_each_element(to, [&](const Point& i) {
      Point at = i;
      for (int d = 0; d < N; ++d) at[d] += offset[d];
      element(to, i) = (keeps != 0 ? element(to, i) : 0) + element(from, at);
    });
  };
  perform(p, u, a, true, [&] {
    auto t = hta::like(*a);
    t = *u;
    hta::hmap(hta::anywhere, kernel, hta::in(*a, hta::shadows),
              kind == 0   ? hta::out(t)
              : kind == 1 ? hta::inout(t)
                          : hta::add_to(t),
              hta::in(hta::Future<index_t>(kind)));
    *u = t;
  });
  p.assigned(u, [&](const Point& i) { return (kind != 0 ? old[i] : 0) + x[i]; });
}

}  // namespace random_test
