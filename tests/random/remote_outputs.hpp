#pragma once

// Kernels with an output that lies on other ranks than the one they run on.

#include <hta/hta.hpp>

#include "program.hpp"
#include "statements.hpp"

namespace random_test {

/// The output has the input's tiles and its own owners. It keeps its values beside absent tiles.
template <int N>
void map_to_other_owners(Program<N>& p) {
  auto& entry = p.operands.any_entry();
  const Cuts<N> cuts{entry.array.tiling(), entry.model->tile_starts, entry.name + ".tiling()"};
  const auto fresh = p.operands.add(entry.model->values.shape, Need::all_tiles, &cuts);
  const auto mark = p.script.mark();
  const auto a = p.operands.narrowed(Operands<N>::whole(entry));
  p.script.rewind(mark);
  const auto t = p.operands.narrowed(fresh);
  const model::Values old = t.model.read(), x = a.model.read();
  const model::Array& input = a.model.array();
  const bool adds = p.script.one_in(2);
  p.script.note(text("hmap(", adds ? "add" : "copy", ", in(", a.name, "), ", adds ? "in" : "",
                     "out(", t.name, "));"));
  const auto kernel = [adds](hta::Tile<const double, N> from, hta::Tile<double, N> to) {
    for_each_element(to, [&](const Point& i) {
      element(to, i) = (adds ? element(to, i) : 0) + element(from, i);
    });
  };
  hta::hmap(hta::async(kernel), hta::in(*a), adds ? hta::inout(*t) : hta::out(*t));
  p.assigned(t, [&](const Point& i) {
    const bool skipped =
        !input.absent.empty() && input.absent[input.values.position(a.model.global(i))] != 0;
    return (adds || skipped ? old[i] : 0) + x[i];
  });
}

/// The kernel runs on the first output's owner, wherever the second lies.
template <int N>
void execute_with_two_outputs(Program<N>& p) {
  const auto t = p.operands.target();
  const auto u = p.operands.target(t.model.shape(), &t.model.array());
  const model::Values x = t.model.read(), y = u.model.read();
  const bool adds = p.script.one_in(2);
  p.script.note(text("execute((t, u) -> (-t, ", adds ? "u + t" : "t", "), inout(", t.name, "), ",
                     adds ? "in" : "", "out(", u.name, "));"));
  const auto kernel = [adds](hta::Tile<double, N> first, hta::Tile<double, N> second) {
    for_each_element(first, [&](const Point& i) {
      element(second, i) = (adds ? element(second, i) : 0) + element(first, i);
      element(first, i) = -element(first, i);
    });
  };
  hta::execute(hta::async(kernel), hta::inout(*t), adds ? hta::inout(*u) : hta::out(*u));
  p.assigned(t, [&](const Point& i) { return -x[i]; });
  p.assigned(u, [&](const Point& i) { return (adds ? y[i] : 0) + x[i]; });
}

}  // namespace random_test
