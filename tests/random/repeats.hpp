#pragma once

// Loops: a few statements are drawn several times from the same choices, so that whatever the
// library keeps from one round meets the next.

#include <algorithm>
#include <functional>
#include <hta/hta.hpp>
#include <iterator>
#include <type_traits>
#include <utility>

#include "program.hpp"

namespace random_test {

/// Takes the arrays past the first `count` out of their pool, which a replay must find as it was.
/// They are either destroyed now, so that the next round may get their memory, or compared last.
template <int N>
void drop_temporaries(ProgramState& p, std::size_t count, bool destroy) {
  auto& entries = p.pool<N>().entries();
  for (; entries.size() > count; entries.pop_back()) {
    auto& entry = *entries.back();
    if (destroy) {
      p.compare(Operands<N>::whole(entry));
    } else {
      p.expect(std::move(entry.array), entry.model->values.data, entry.name);
    }
  }
}

/// Adds two arrays with other values and one layout, or one but for the owners.
template <int N>
void add_twins(Program<N>& p, bool same_owners) {
  const Point shape = p.operands.any_entry().model->values.shape;
  const auto mark = p.script.mark();
  p.operands.add(shape);
  p.script.rewind(mark);
  p.script.value_shift = 1;
  p.script.owner_shift = same_owners ? 0 : 1;
  p.operands.add(shape);
  p.script.value_shift = p.script.owner_shift = 0;
}

/// Each round has the same arrays, or two of them swapped. The arrays that a round makes are made
/// again by the next, with other values and sometimes other owners.
template <int N>
void repeat_sequence(Program<N>& p, const std::function<void()>& add_statement) {
  const index_t rounds = p.script.between(3, 4);
  const index_t length = p.script.between(1, 3);
  const bool swaps = p.script.one_in(2);
  const bool same_owners = !p.script.one_in(3);
  const bool destroy = p.script.one_in(2);
  auto& entries = p.operands.entries();
  // While the twins are the only arrays to draw from, the statements are sure to use them.
  std::remove_reference_t<decltype(entries)> hidden;
  if (swaps) {
    add_twins(p, same_owners);
    std::move(entries.begin(), entries.end() - 2, std::back_inserter(hidden));
    entries.erase(entries.begin(), entries.end() - 2);
  }
  const std::size_t vectors = p.template pool<1>().entries().size();
  const std::size_t matrices = p.template pool<2>().entries().size();
  const std::size_t others = p.template pool<4>().entries().size();
  const auto mark = p.script.mark();
  for (index_t round = 0; round < rounds; ++round) {
    p.script.note(text("// round ", round + 1, " of ", rounds));
    p.script.rewind(mark);
    p.script.value_shift = round;
    p.script.owner_shift = same_owners ? 0 : round;
    for (index_t k = 0; k < length; ++k) add_statement();
    drop_temporaries<1>(p, vectors, destroy);
    drop_temporaries<2>(p, matrices, destroy);
    drop_temporaries<4>(p, others, destroy);
    if (!swaps) continue;
    p.script.note(text("swap(", entries[0]->name, ", ", entries[1]->name, ");"));
    swap(entries[0]->array, entries[1]->array);
    swap(entries[0]->model, entries[1]->model);
  }
  p.script.note("// end of the rounds");
  p.script.value_shift = p.script.owner_shift = 0;
  std::move(hidden.begin(), hidden.end(), std::back_inserter(entries));
}

}  // namespace random_test
