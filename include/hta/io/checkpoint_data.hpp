#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <vector>

#include "hta/array/tree_reduction.hpp"
#include "hta/io/file_array.hpp"
#include "hta/io/npy.hpp"
#include "hta/runtime/for_each_leaf.hpp"

// The elements of a checkpoint: each leaf is summed, written or read by its owner.

namespace hta::detail {

/// The checksum is the sum, modulo 2^64, of a term for each word of a dataset, so it does not
/// depend on the tiles. The term is one to one in the word: any change of one word shows.
constexpr std::uint64_t checksum_term(std::uint64_t position, std::uint64_t word) {
  const std::uint64_t product = (word ^ word >> 32U) * 0x9e3779b97f4a7c15U;
  return (2 * position + 1) * (product ^ product >> 32U);
}

/// Of `count` adjacent elements from element `first` of a dataset. A word has 8 bytes, or the
/// largest power of two that divides the element's size.
inline std::uint64_t checksum_of_run(const void* data, index_t first, index_t count,
                                     index_t element) {
  const auto in_words = [&]<class Word>(Word word) {
    const index_t words = element / index_t{sizeof(Word)};
    std::uint64_t total = 0;
    for (index_t k = 0; k < count * words; ++k) {
      std::memcpy(&word, static_cast<const char*>(data) + k * sizeof(Word), sizeof(Word));
      total += checksum_term(first * words + k, word);
    }
    return total;
  };
  if (element % 8 == 0) return in_words(std::uint64_t{});
  if (element % 4 == 0) return in_words(std::uint32_t{});
  return element % 2 == 0 ? in_words(std::uint16_t{}) : in_words(std::uint8_t{});
}

inline Region box_of(const Leaf& leaf) {
  Region box{leaf.rank(), leaf.begin, leaf.shape()};
  for (int d = 0; d < box.rank; ++d) box.end[d] += box.begin[d];
  return box;
}

inline LeafStatement reading_leaves(const char* name, const Selection& view) {
  LeafStatement statement{.name = name, .target = view, .access = Access::none, .wait = true};
  statement.sources.push_back({view});
  return statement;
}

/// Collective and blocking. Throws a `TaskError` if a failure has reached the view.
[[gnu::noinline]] inline std::uint64_t checksum(const Selection& view) {
  const index_t element = view.store->type().size;
  const auto of_leaf = [element, shape = view.mapping.shape](const Leaf& leaf) {
    const int last = leaf.rank() - 1;
    const Strided tile = leaf.source(0, Fit::tile, last);
    const Point extents = leaf.shape();
    std::uint64_t total = 0;
    for_each_point(extents, last, [&](Point row) {
      const std::byte* data = tile.at(row, last, element);
      for (int d = 0; d <= last; ++d) row[d] += leaf.begin[d];
      total += checksum_of_run(data, linear(row, shape, last + 1), extents[last], element);
    });
    return total;
  };
  return reduce_by_tree(reading_leaves("checksum", view), std::uint64_t{0}, std::plus<>(), of_leaf)
      .get();
}

/// Whether the file is better served by leaves with longer rows. They would fill in absent tiles.
[[gnu::cold]] inline bool needs_wider_leaves(const Selection& view) {
  return view.layout().exists.empty() && !writes_directly(view, view.store->type().size);
}

/// A new array of the view's shape and type, whose leaves suit the file. Its values are unset.
[[gnu::cold]] inline Selection staging_array(const Selection& view) {
  Runtime& runtime = view.runtime();
  const ElementType& type = view.store->type();
  const OwnerRule blocks{};
  const LayoutOptions plain{blocks, false, {}, {}};
  const Mapping& mapping = view.mapping;
  const auto layout = needs_wider_leaves(view)
                          ? make_layout(default_axes(mapping.shape, mapping.rank, type.size,
                                                     runtime.ranks(), plain, false),
                                        runtime.ranks(), plain)
                          : layout_of_view(view.store->shared_layout(), mapping, true);
  return make_array(runtime, layout, type, {.zeros = false});
}

/// Collective. Returns when this rank's leaves are written.
[[gnu::cold]] inline void write_leaves(const Selection& view, const FileArray& elements) {
  const auto write = [&elements](const Leaf& leaf) {
    elements.write(box_of(leaf), leaf.source(0));
    return 0;
  };
  const Selection source = needs_wider_leaves(view) ? staging_array(view) : view;
  copy_values(source, view);
  // A reduction, because its value brings a failed task's error to every rank.
  reduce_by_tree(reading_leaves("save", source), 0, std::plus<>(), write).get();
}

/// Collective. Fills a whole array, and returns when this rank's leaves are read.
[[gnu::cold]] inline void read_leaves(const Selection& array, const FileArray& elements,
                                      NpyType type, const std::string& title) {
  const Layout& layout = array.layout();
  for_each_leaf({.name = "load", .target = array, .wait = true}, [&](const Leaf& leaf) {
    const bool present = layout.present(layout.tile_at(leaf.begin));
    const Region box = box_of(leaf);
    const Strided tile = leaf.target(Fit::tile, -1, !present);
    elements.read(box, tile, [&](std::vector<char>& bytes) {
      if (!present && std::any_of(bytes.begin(), bytes.end(), std::identity())) {
        fail(title, " is not zero in the absent tile at element ", show(box.begin, box.rank));
      }
      if (type.kind != 'b') return;
      for (char& byte : bytes) byte = static_cast<char>(byte != 0);
    });
  });
}

}  // namespace hta::detail
