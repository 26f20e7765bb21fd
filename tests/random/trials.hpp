#pragma once

// What the algorithms' statements share: chosen values, and runs that meet a fault first.

#include <functional>
#include <hta/hta.hpp>
#include <memory>

#include "faults.hpp"
#include "program.hpp"

namespace random_test {

/// Gives `view`, a part of the operand's array, the values that the model has there.
template <int N>
void copy_from_model(const hta::View<double, N>& view, const Operand<N>& operand) {
  const auto values = std::make_shared<const model::Values>(operand.model.array().values);
  hta::generate(view, hta::async([values](hta::Index<N> i) { return (*values)[to_point(i)]; }));
}

template <int N>
void fill(ProgramState& p, const Operand<N>& t, const model::Values& values, const char* what) {
  p.script.note(text("generate(", t.name, ", ", what, ");"));
  t.model.write(values);
  copy_from_model(*t, t);
}

/// Runs `statement`, which reads `input` and writes `t`; the caller then updates the model. Now and
/// then it first runs in a domain that fails, or on poison, which must reach `t` if `reaches`.
template <int N, int M>
void perform(ProgramState& p, const Operand<N>& t, const Operand<M>& input, bool reaches,
             const std::function<void()>& statement) {
  const index_t kind = p.script.between(0, 7);
  if (kind == 0 && p.may_wait) return retry(p, t, statement, [] {});
  if (kind == 1 && input.model.array().absent.empty() && model::volume(input.model.shape()) > 0) {
    p.script.note(text("... first with ", input.name, " broken, then with both arrays restored"));
    break_view(*input, p.script.one_in(2));
    p.failed = true;
    statement();
    if (reaches && t.model.array().absent.empty() && model::volume(t.model.shape()) > 0) {
      p.doomed.push_back(hta::sum(*t));
    }
    copy_from_model(*input.array, input);
    copy_from_model(*t.array, t);
  }
  statement();
}

}  // namespace random_test
