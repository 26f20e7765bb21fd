#pragma once

#include <vector>

#include "hta/core/function_ref.hpp"
#include "hta/layout/footprint.hpp"
#include "hta/runtime/store.hpp"

namespace hta::detail {

/// What one task reads or writes along one axis of a view.
struct AxisCut {
  index_t size = 0;    ///< Halo included.
  index_t origin = 0;  ///< The array's index of the first position, halo aside.
  Span home;           ///< See `SourceAxis::home`.
  std::size_t first_span = 0;
  index_t spans = 0;
};

inline AxisCut home_cut(const Mapping& mapping, int d, const SourceAxis& axis,
                        const Interval& core) {
  const Reach& reach = axis.reach();
  const Span home = axis.home(core);
  const index_t origin = home.first + (reach.before - reach.shift) * home.step;
  const bool empty = core.begin == core.end;
  return {empty ? 0 : core.end - core.begin + reach.before + reach.after,
          empty ? mapping.first(d) : origin, home};
}

inline void add_spans(AxisCut& cut, const SourceAxis& axis, const Interval& core,
                      std::vector<Span>& spans) {
  cut.first_span = spans.size();
  axis.spans(core, spans);
  cut.spans = static_cast<index_t>(spans.size() - cut.first_span);
}

/// A box of an operand within one top-level tile, or past a fixed boundary.
struct Fragment {
  const Span* spans[max_rank]{};  ///< By axis of the view.
  Point tile;
  Region box;         ///< In the array's indices.
  int boundary = -1;  ///< The last axis of the array on which it is past the boundary.

  void set(int d, int axis, const Span& span) {
    spans[d] = &span;
    tile[axis] = span.tile;
    box.begin[axis] = span.low();
    box.end[axis] = span.high();
    if (span.tile == Span::outside) boundary = std::max(boundary, axis);
  }
};

/// What one task reads or writes of a view: the product of a cut along each axis.
struct Cut {
  const Selection* selection = nullptr;
  const AxisCut* axes[max_rank]{};
  const std::vector<Span>* spans = nullptr;
  int halo_axes = max_rank;

  int rank() const { return selection->mapping.rank; }

  /// All of it as one fragment, whose box may include ghosts; false if no one tile has it.
  bool home(Fragment& fragment) const {
    fragment.box.rank = rank();
    for (int d = 0; d < rank(); ++d) fragment.set(d, selection->mapping.axis(d), axes[d]->home);
    return fragment.boundary < 0;
  }

  /// The tile of this rank that has all of it, if any.
  const LocalTile* local(Fragment& fragment) const {
    return home(fragment) ? selection->store->find(fragment.tile) : nullptr;
  }

  [[gnu::noinline]] void for_each_fragment(FunctionRef<void(const Fragment&)> visit) const {
    Point counts;
    for (int d = 0; d < rank(); ++d) counts[d] = axes[d]->spans;
    for_each_point(counts, rank(), [&](const Point& k) {
      Fragment fragment;
      fragment.box.rank = rank();
      for (int d = 0; d < rank(); ++d) {
        fragment.set(d, selection->mapping.axis(d), (*spans)[axes[d]->first_span + k[d]]);
      }
      visit(fragment);
    });
  }
};

/// The cut for one box of a view, with the shifts and halos of `footprint`.
class BoxCut : public Cut {
 public:
  [[gnu::noinline]] BoxCut(const Selection& view, const Region& box,
                           const Footprint* footprint = nullptr)
      : box_(box), footprint_(footprint) {
    selection = &view;
    spans = &spans_;
    for (int d = 0; d < rank(); ++d) {
      cuts_[d] = home_cut(view.mapping, d, axis(d), {box.begin[d], box.end[d]});
      axes[d] = &cuts_[d];
    }
  }

  BoxCut(const BoxCut&) = delete;
  BoxCut& operator=(const BoxCut&) = delete;

  /// Needed before `for_each_fragment`.
  [[gnu::noinline]] BoxCut& with_spans() {
    if (!spans_.empty() || box_.empty()) return *this;
    for (int d = 0; d < rank(); ++d)
      add_spans(cuts_[d], axis(d), {box_.begin[d], box_.end[d]}, spans_);
    return *this;
  }

 private:
  SourceAxis axis(int d) const {
    return {selection->layout(), selection->mapping, d,
            footprint_ != nullptr ? (*footprint_)[d] : Reach{}};
  }

  Region box_;
  const Footprint* footprint_;
  AxisCut cuts_[max_rank];
  std::vector<Span> spans_;
};

}  // namespace hta::detail
