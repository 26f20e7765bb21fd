#pragma once

#include <cstdint>

#include "hta/core/hash.hpp"
#include "hta/core/linkage.hpp"
#include "hta/layout/footprint.hpp"
#include "hta/plan/selection.hpp"

namespace hta::detail {

/// Everything that a plan depends on, as a list of words. Equal keys mean equal plans.
class PlanKey {
 public:
  /// `planner` is a literal that names the kind of plan.
  PlanKey& start(const char* planner) {
    words_.clear();
    hash_ = 0;
    return add(hash_text(planner));
  }

  HTA_ONCE PlanKey& add(std::uint64_t word) {
    words_.push_back(word);
    hash_ = mix(hash_, word);
    return *this;
  }

  /// The array's geometry and the view's mapping, but not which array it is.
  HTA_ONCE PlanKey& add(const Selection& view) {
    const Mapping& mapping = view.mapping;
    const bool whole = view.is_whole();
    add(view.array->hash() + (whole ? 1 : 0));
    for (int d = 0; !whole && d < mapping.dims; ++d) {
      add(mapping.shape[d] * 8 + mapping.axis(d));
      if (mapping.shape[d] == 0) add(mapping.first(d));
      for (index_t at = 0; at < mapping.shape[d];) {
        const Segment next = mapping.segment(d, at, mapping.shape[d]);
        at += next.count;
        add(next.first).add(next.step).add(next.count);
      }
    }
    return *this;
  }

  HTA_ONCE PlanKey& add(const Footprint& footprint, int dims) {
    std::uint64_t form = footprint.halo_axes;
    for (int d = 0; d < dims; ++d) {
      const Reach& reach = footprint[d];
      form = (form * 8 + static_cast<int>(reach.kind)) * 8 + (reach.follows + 1);
      form = form * 2 + (reach.leaves_core() ? 1 : 0);
    }
    add(form);
    for (int d = 0; d < dims; ++d) {
      const Reach& reach = footprint[d];
      if (reach.leaves_core()) add(reach.shift).add(reach.before).add(reach.after);
    }
    return *this;
  }

  std::uint64_t hash() const { return hash_; }
  const List<std::uint64_t>& words() const { return words_; }

 private:
  List<std::uint64_t> words_;
  std::uint64_t hash_ = 0;
};

}  // namespace hta::detail
