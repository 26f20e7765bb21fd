#pragma once

#include <algorithm>

#include "hta/array/expression.hpp"
#include "hta/core/linkage.hpp"

namespace hta::detail {

/// How a statement's leaves are cut into rows. It follows from the views and the leaves, and not
/// from where an operand happens to lie, so all ranks run the same loop on a leaf.
struct Traversal {
  int inner = 0;
  /// Rows are short, and run on through further axes.
  bool merges = false;
  /// Every element goes through the scalar loop, which takes any strides.
  bool general = false;
  /// A leaf may be computed in boxes; see `LeafStatement::divisible`.
  bool divisible = false;
};

/// The array's axis that is `k`-th from the fastest in memory.
inline int axis_by_speed(const Layout& layout, int k) {
  return layout.axis_in_memory(layout.dims - 1 - k);
}

/// Whether the elements along axis `d` are a few apart. Such a view is best read where it lies,
/// whereas one that is transposed or broadcast is best copied first.
inline bool is_stepped(const Selection& view, int d) {
  const Layout& layout = view.layout();
  index_t spacing = 1;
  for (int k = 0; axis_by_speed(layout, k) != view.mapping().axis(d); ++k) {
    const int faster = axis_by_speed(layout, k);
    spacing *= layout.shape[faster] + 2 * layout.padding()[faster];
    if (spacing > block_length) return false;
  }
  return spacing * view.mapping().step(d) > 1;
}

/// Whether other elements lie between the rows along axis `d`.
inline bool has_gaps(const Selection& view, int d) {
  const int axis = view.mapping().axis(d);
  return view.layout().padding()[axis] > 0 || view.mapping().shape[d] != view.layout().shape[axis];
}

/// For a statement that `stores` to the leaves of `target`, or else reduces over them.
HTA_ONCE Traversal traversal_of(const Selection& target, const Operands& operands, bool stores) {
  const Layout& layout = target.layout();
  const Mapping& mapping = target.mapping();
  int turns = 0;
  int d = mapping.view_axis(layout.inner());
  while (!operands.by_rows && mapping.shape[d] == 1 && turns + 1 < layout.dims)
    d = mapping.view_axis(axis_by_speed(layout, ++turns));
  if (mapping.empty()) return {d};

  bool is_short = !operands.by_rows && layout.dims > 1;
  if (is_short && mapping.shape[d] >= block_length) {
    const Part leaf = layout.axes[mapping.axis(d)].leaf_at(mapping.first(d));
    is_short = leaf.end - leaf.begin < block_length;
  }
  const auto objects = [&](const Selection& view) {
    return is_stepped(view, d) || (stores && is_short && has_gaps(view, d));
  };
  bool general = operands.general || objects(target) ||
                 (operands.indexed && (d != layout.dims - 1 || mapping.leaf_step(d) != 1));
  for (const Source& source : operands.sources)
    general = general || (source.footprint.keeps_box() && objects(source.view));
  const bool merges = is_short && !(stores && general);
  return {d, merges, general, !merges && !operands.whole_leaves && (general || turns == 0)};
}

}  // namespace hta::detail
