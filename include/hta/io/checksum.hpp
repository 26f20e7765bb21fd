#pragma once

#include <cstdint>
#include <cstring>
#include <functional>

#include "hta/array/tree_reduction.hpp"
#include "hta/io/file_leaves.hpp"

// The checksum of a checkpoint's dataset.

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

/// Collective and blocking. `rows` gives a leaf's elements, adjacent along the last axis. Throws a
/// `TaskError` if a failure has reached the view.
[[gnu::noinline]] inline std::uint64_t checksum(const Selection& view,
                                                FunctionRef<Strided(const Leaf&)> rows) {
  const index_t element = view.array()->element();
  const auto of_leaf = [rows, element, shape = view.mapping().shape](const Leaf& leaf) {
    const int last = leaf.dims() - 1;
    const Strided tile = rows(leaf);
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

inline std::uint64_t checksum(const Selection& view) {
  return checksum(view,
                  [](const Leaf& leaf) { return leaf.source(0, Fit::tile, leaf.dims() - 1); });
}

/// Of the elements that `view` was read from, since its codec may have rounded them.
[[gnu::cold]] inline std::uint64_t checksum_in_file(const Selection& view,
                                                    const FileArray& elements,
                                                    FileArray::Repair repair) {
  return checksum(view, [&](const Leaf& leaf) {
    const Strided tile{leaf.frame.scratch(leaf.box().volume() * view.array()->element()),
                       dense_strides(leaf.shape(), leaf.dims(), leaf.dims() - 1)};
    elements.read(leaf.box(), tile, repair);
    return tile;
  });
}

}  // namespace hta::detail
