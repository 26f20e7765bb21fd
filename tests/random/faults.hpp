#pragma once

// Statements that fail on purpose and then recover, so that the model still holds afterwards.

#include <functional>
#include <hta/hta.hpp>
#include <stdexcept>

#include "program.hpp"

namespace random_test {

/// Kernels that throw, for each leaf of the view or once for all of it.
template <int N>
void break_view(const hta::View<double, N>& view, bool by_leaf) {
  const auto kernel = [](hta::Tile<double, N>) { throw std::runtime_error("injected"); };
  if (!by_leaf) return hta::execute(kernel, hta::inout(view));
  view.size() % 2 == 0 ? hta::hmap(kernel, hta::inout(view))
                       : hta::hmap(hta::anywhere, kernel, hta::inout(view));
}

/// The failure must reach a sum through a copy on other ranks. It stays unreported, under the
/// statements that follow, until the program next waits.
template <int N>
void poison_and_overwrite(Program<N>& p) {
  auto& entry = p.operands.any_entry();
  const auto whole = Operands<N>::whole(entry);
  const auto t = p.operands.narrowed(whole);
  if (!entry.model->absent.empty() || model::volume(t.model.shape()) == 0) return;
  const auto copy = p.operands.add(t.model.shape(), Need::all_tiles);
  p.script.note(text("break ", t.name, "; sum(", copy.name, " = it); overwrite both arrays"));
  break_view(*t, p.script.one_in(2));
  *copy = *t;
  p.doomed.push_back(hta::sum(*copy));
  p.failed = true;
  for (const auto& each : {whole, copy}) {
    hta::generate(*each, [](hta::Index<N> i) { return pattern(to_point(i), 3); });
    p.assigned(each, [](const Point& i) { return pattern(i, 3); });
  }
}

/// Runs `start` and `finish`, which write `t`, in a domain whose first attempt fails: in a task
/// between them, by an exception on one rank alone, or at its check.
template <int N>
void retry(ProgramState& p, const Operand<N>& t, const std::function<void()>& start,
           const std::function<void()>& finish) {
  const bool breakable = model::volume(t.model.shape()) > 0 && t.model.array().absent.empty();
  const index_t kind = p.script.between(breakable ? 0 : 2, 3);
  const bool culprit = p.script.between(0, 419) % p.ctx.ranks() == p.ctx.rank();
  p.script.note(text("... in contain(inout(", t.name, ")), with fault ", kind, ", after"));
  p.wait();
  int attempts = 0;
  const auto body = [&] {
    const bool first = ++attempts == 1;
    if (first && kind == 2 && culprit) throw std::runtime_error("injected");
    start();
    if (first && kind < 2) break_view(*t, kind == 0);
    finish();
  };
  const auto check = [&] { return attempts > 1 || kind != 3 || !culprit; };
  hta::contain(p.ctx, {.retries = 1}, body, check, hta::inout(*t));
  // A lack of memory that an injected fault hid from `wait` may have poisoned it before the domain.
  if (attempts != 2) hta::sum(*t).get();
  p.script.check(attempts == 2, "the domain did not run twice");
}

template <int N>
void retry_in_domain(Program<N>& p) {
  const auto t = p.operands.target();
  const auto a = p.operands.source(t.model.shape());
  const model::Values old = t.model.read(), x = a.model.read();
  p.script.note(text("t = ", t.name, "; t += ", a.name, "; t = -t;"));
  const auto add = [&] { *t += *a; };
  retry(p, t, add, [&] { *t = -*t; });
  p.assigned(t, [&](const Point& i) { return -old[i] - x[i]; });
}

}  // namespace random_test
