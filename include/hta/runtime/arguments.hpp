#pragma once

#include <memory>
#include <span>
#include <vector>

#include "hta/layout/derived.hpp"
#include "hta/runtime/for_each_leaf.hpp"

// The operands of statements whose kernels are the user's.

namespace hta::detail {

/// An operand of a user's kernel.
struct Argument {
  Selection view;
  Access access = Access::read;
  /// Set if the kernel reads the shadows too; see `Source::refresh`.
  void (*refresh)(Store&, const std::vector<Source>&) = nullptr;

  bool written() const { return access != Access::read; }

  /// How far the kernel may read past its tile along axis `d`.
  index_t halo(int d) const {
    return refresh != nullptr ? view.layout().overlap[view.mapping.axis(d)] : 0;
  }

  Footprint footprint(Reach::Kind kind) const {
    Footprint result;
    for (int d = 0; d < view.mapping.rank; ++d) result[d] = {kind, -1, 0, halo(d), halo(d)};
    return result;
  }
};

using Arguments = std::span<Argument* const>;

/// Whether two views of one array have an element in common.
[[gnu::cold]] inline bool share_elements(const Mapping& a, const Mapping& b) {
  for (int d = 0; d < a.rank; ++d) {
    const int e = b.view_axis(a.axis(d));
    bool meet = false;
    // Both run upwards, as every view that can be written does.
    for (index_t i = 0, j = 0; !meet && i < a.shape[d] && j < b.shape[e];) {
      const Segment x = a.segment(d, i, a.shape[d]);
      const Segment y = b.segment(e, j, b.shape[e]);
      meet = x.first == y.first;
      if (x.first < y.first) i += std::min(x.count, ceil_div(y.first - x.first, x.step));
      if (y.first < x.first) j += std::min(y.count, ceil_div(x.first - y.first, y.step));
    }
    if (!meet) return false;
  }
  return true;
}

[[gnu::noinline]] inline void check_arguments(const char* name, Arguments arguments) {
  arguments[0]->view.runtime().require_open();
  for (std::size_t k = 1; k < arguments.size(); ++k) {
    const Argument& later = *arguments[k];
    require_same_context(arguments[0]->view, later.view);
    for (std::size_t j = 0; later.written() && j < k; ++j) {
      const Argument& earlier = *arguments[j];
      if (earlier.written() && earlier.view.store == later.view.store &&
          share_elements(earlier.view.mapping, later.view.mapping)) {
        fail("operands ", j, " and ", k, " of ", name, " both write the same elements");
      }
    }
  }
}

/// Outputs that lie on the wrong ranks are replaced by arrays on the right ones, and written back.
class StandIns {
 public:
  [[gnu::cold]] void replace(Argument& output, Axes axes, const OwnerRule& owners) {
    const Selection& view = output.view;
    const bool by_columns = view.mapping.view_axis(view.layout().inner()) == 0;
    Selection stand_in = make_array(
        view.runtime(),
        make_layout(std::move(axes), view.runtime().ranks(), {owners, by_columns, {}, {}}),
        view.store->type());
    if (output.access == Access::update) copy_values(stand_in, view);
    stand_in.store->stands_for = std::make_unique<const Mapping>(view.mapping);
    pairs_.push_back(view);
    pairs_.push_back(stand_in);
    output.view = std::move(stand_in);
  }

  void write_back() const {
    for (std::size_t k = 0; k < pairs_.size(); k += 2) copy_values(pairs_[k], pairs_[k + 1]);
  }

 private:
  std::vector<Selection> pairs_;
};

}  // namespace hta::detail
