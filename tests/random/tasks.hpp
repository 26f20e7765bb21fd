#pragma once

// Statements that place their tasks, add to tiles, read futures, or have a priority.

#include <algorithm>
#include <hta/hta.hpp>

#include "program.hpp"
#include "statements.hpp"

namespace random_test {

/// The target is written, updated or added to, on the owner of any view or on its own.
template <int N>
void execute_elsewhere(Program<N>& p) {
  const auto t = p.operands.target();
  const auto a = p.operands.source(t.model.shape());
  const auto place = p.operands.any();
  const model::Values old = t.model.read(), x = a.model.read();
  const index_t kind = p.script.between(0, 2);
  const bool placed = model::volume(place.model.shape()) > 0 && !p.script.one_in(4);
  const char* const accesses[] = {"out(", "inout(", "add_to("};
  p.script.note(text("execute(", placed ? "on(" + place.name + "), " : "", "add reversed, ",
                     accesses[kind], t.name, "), in(", a.name, "), in(Future(", kind, ")));"));
  const auto kernel = [](hta::Tile<double, N> to, hta::Tile<const double, N> from, index_t keeps) {
    for_each_element(to, [&](const Point& i) {
      Point reversed = i;
      reversed[0] = from.extent(0) - 1 - i[0];
      element(to, i) = (keeps != 0 ? element(to, i) : 0) + element(from, reversed);
    });
  };
  const auto output = kind == 0 ? hta::out(*t) : kind == 1 ? hta::inout(*t) : hta::add_to(*t);
  const auto keeps = hta::in(hta::Future<index_t>(kind));
  if (placed) {
    hta::execute(hta::on(*place), kernel, output, hta::in(*a), keeps);
  } else {
    hta::execute(kernel, output, hta::in(*a), keeps);
  }
  p.assigned(t, [&](const Point& i) {
    Point reversed = i;
    reversed[0] = x.shape[0] - 1 - i[0];
    return (kind != 0 ? old[i] : 0) + x[reversed];
  });
}

/// A kernel adds a future to each leaf, or to two views that may overlap.
template <int N>
void add_future(Program<N>& p) {
  using Tile = hta::Tile<double, N>;
  const auto t = p.operands.target();
  const auto a = p.operands.any();
  const model::Values x = a.model.read();
  if (x.data.empty()) return;
  const double largest = *std::max_element(x.data.begin(), x.data.end());
  const auto raised = [&](const Operand<N>& operand) {
    const model::Values old = operand.model.read();
    operand.model.write(
        model::tabulate(old.shape, [&](const Point& i) { return old[i] + largest; }));
  };
  static constexpr auto fill = [](double value, Tile to) {
    for_each_element(to, [&](const Point& i) { element(to, i) += value; });
  };
  if (p.script.one_in(2)) {
    p.script.note(text("hmap(fill, in(max(", a.name, ")), add_to(", t.name, "));"));
    hta::hmap(fill, hta::in(hta::max(*a)), hta::add_to(*t));
  } else {
    const auto u = p.operands.target();
    p.script.note(text("execute(on(a), fill both, in(max(a)), add_to(", t.name, "), add_to(",
                       u.name, ")); a: ", a.name));
    const auto both = [](double value, Tile first, Tile second) {
      fill(value, first);
      fill(value, second);
    };
    hta::execute(hta::on(*a), both, hta::in(hta::max(*a)), hta::add_to(*t), hta::add_to(*u));
    raised(u);
  }
  const model::Values old = t.model.read();
  p.assigned(t, [&](const Point& i) { return old[i] + largest; });
}

template <int N>
void prioritised(Program<N>& p) {
  const auto priority = static_cast<int>(p.script.between(-2, 2));
  void (*const statements[])(Program<N>&) = {elementwise<N>, shift<N>, execute_elsewhere<N>,
                                             add_future<N>, prioritised<N>};
  p.script.note(text("with_priority(ctx, ", priority, ", [&] {"));
  hta::with_priority(p.ctx, priority, [&] {
    for (index_t count = p.script.between(1, 2); count > 0; --count) {
      statements[p.script.between(0, std::ssize(statements) - 1)](p);
    }
  });
  p.script.note("});");
}

}  // namespace random_test
