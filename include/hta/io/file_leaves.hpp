#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "hta/array/tree_reduction.hpp"
#include "hta/io/file_array.hpp"
#include "hta/layout/derived.hpp"

// Between an array and a `FileArray`: each leaf is written or read by its owner.

namespace hta::detail {

inline LeafStatement reading_leaves(const char* name, const Selection& view) {
  LeafStatement statement{.name = name, .target = view, .access = Access::none, .wait = true};
  statement.sources.push_back({view});
  return statement;
}

/// Whether each leaf is a box of the file, with rows long enough to be worth a system call.
[[gnu::cold]] inline bool writes_directly(const Selection& view, index_t element) {
  const Mapping& mapping = view.mapping();
  for (int d = 0; d < mapping.dims; ++d) {
    if (!mapping.contiguous(d) || mapping.axis(d) != d) return false;
  }
  const int last = mapping.dims - 1;
  const index_t leaves = view_leaves(view.layout(), mapping, last).count();
  return leaves <= 1 || mapping.shape[last] / leaves * element >= 256;
}

/// Whether the file is better served by leaves with longer rows. They would fill in absent tiles.
[[gnu::cold]] inline bool needs_wider_leaves(const Selection& view) {
  return view.layout().exists.empty() && !writes_directly(view, view.array()->element());
}

/// A new array of the view's shape and type, whose leaves suit the file. Its values are unset.
[[gnu::cold]] inline Selection staging_array(const Selection& view) {
  Runtime& runtime = runtime_of(view);
  const ElementType& type = state_of(view).type();
  const OwnerRule blocks{};
  const LayoutOptions plain{blocks, row_major, {}, {}, view.layout().composite};
  const Mapping& mapping = view.mapping();
  const auto layout =
      needs_wider_leaves(view)
          ? default_layout(mapping.shape, mapping.dims, type.size, runtime.ranks(), plain)
          : layout_of_view(view.array()->shared_layout(), mapping, true);
  return make_array(runtime, layout, type, {.zeros = false});
}

/// Collective. Returns when this rank's leaves are written.
[[gnu::cold]] inline void write_leaves(const Selection& view, const FileArray& elements) {
  const auto write = [&elements](const Leaf& leaf) {
    elements.write(leaf.box(), leaf.source(0));
    return 0;
  };
  const Selection source = needs_wider_leaves(view) ? staging_array(view) : view;
  copy_values(source, view);
  // A reduction, because its value brings a failed task's error to every rank.
  reduce_by_tree(reading_leaves("write", source), 0, std::plus<>(), write).get();
}

/// Collective. Fills a whole array, and returns when this rank's leaves are read. `title` is what
/// messages call the file's array.
[[gnu::cold]] inline void read_leaves(const Selection& array, const FileArray& elements,
                                      FileArray::Repair repair, const std::string& title) {
  const Layout& layout = array.layout();
  for_each_leaf({.name = "read", .target = array, .wait = true}, [&](const Leaf& leaf) {
    const bool present = layout.present(layout.tile_at(leaf.begin));
    const AnyBox box = leaf.box();
    const Strided tile = leaf.target(Fit::tile, -1, !present);
    elements.read(box, tile, [&](std::vector<char>& bytes) {
      if (!present && std::any_of(bytes.begin(), bytes.end(), std::identity())) {
        fail(title, " is not zero in the absent tile at element ", show(box.begin, box.dims));
      }
      repair(bytes);
    });
  });
}

/// Turns a file's bools, which may be any byte, into valid ones.
inline void repair_bools(std::vector<char>& bytes) {
  for (char& byte : bytes) byte = static_cast<char>(byte != 0);
}

}  // namespace hta::detail
