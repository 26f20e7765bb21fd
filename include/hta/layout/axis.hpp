#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "hta/core/hash.hpp"
#include "hta/core/index.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"

namespace hta::detail {

/// A tile of some level, seen along one axis.
struct Part {
  index_t begin = 0;
  index_t end = 0;
  index_t ordinal = 0;  ///< Its position among all tiles of that level.
  index_t tile = 0;     ///< The top-level tile that holds it.
};

/// How one axis is cut on every level. Level 0 is the top; a level past the leaves means the
/// leaves. Equal neighbours are stored as one run, so a regular axis takes constant space.
class Axis {
 public:
  /// Adds `count` top-level tiles of `size` elements at the end.
  [[gnu::cold]] HTA_ONCE void append(index_t count, index_t size) {
    if (count == 0 || size == 0) return;
    if (runs_.empty() || runs_.back().size != size) runs_.push_back({extent_, size, tiles_});
    extent_ += count * size;
    tiles_ += count;
  }

  /// Cuts every leaf into pieces of `size` elements, as a new level.
  [[gnu::cold]] HTA_ONCE void split(index_t size) {
    splits_.push_back(size);
    index_t ordinal = 0;
    for (std::size_t r = 0; r < runs_.size(); ++r) {
      firsts_.push_back(ordinal);
      const index_t next = r + 1 < runs_.size() ? runs_[r + 1].first : tiles_;
      ordinal += (next - runs_[r].first) * descendants(0, leaf_level(), runs_[r].size);
    }
  }

  /// Gives the last tile of every level one more element. No tile may be appended afterwards.
  [[gnu::cold]] HTA_ONCE void extend() {
    if (extent_ > 0) return void(++extension_);
    append(1, 1);
    for (const index_t size : std::exchange(splits_, {})) split(size);
  }

  index_t extent() const { return extent_ + extension_; }
  index_t extension() const { return extension_; }
  index_t tiles() const { return tiles_; }
  int leaf_level() const { return static_cast<int>(splits_.size()); }
  const List<index_t>& splits() const { return splits_; }

  index_t count(int level) const {
    return extent_ == 0 ? 0 : locate(level, extent_ - 1).ordinal + 1;
  }

  Part tile(index_t t) const { return extended(plain_tile(t)); }

  /// The top-level tile that holds element `x`.
  index_t tile_at(index_t x) const {
    x = before_extension(x);
    const Run& run = runs_[find_run([&](std::size_t r) { return runs_[r].begin <= x; })];
    return run.first + (x - run.begin) / run.size;
  }

  /// The tile of `level` that holds element `x`.
  HTA_ONCE Part locate(int level, index_t x) const {
    level = std::min(level, leaf_level());
    x = before_extension(x);
    const std::size_t r = find_run([&](std::size_t k) { return runs_[k].begin <= x; });
    const Run& run = runs_[r];
    const index_t t = (x - run.begin) / run.size;
    const index_t begin = run.begin + t * run.size;
    Part part{begin, begin + run.size, first(level, r) + t * descendants(0, level, run.size),
              run.first + t};
    for (int l = 0; l < level; ++l) {
      const index_t child = (x - part.begin) / splits_[l];
      if (child > 0) part.ordinal += child * descendants(l + 1, level, splits_[l]);
      enter(part, child, splits_[l]);
    }
    return extended(part);
  }

  /// The tile of `level` at position `ordinal`.
  HTA_ONCE Part nth(int level, index_t ordinal) const {
    level = std::min(level, leaf_level());
    if (level == 0) return tile(ordinal);
    const std::size_t r = find_run([&](std::size_t k) { return first(level, k) <= ordinal; });
    index_t rest = ordinal - first(level, r);
    const index_t each = descendants(0, level, runs_[r].size);
    Part part = plain_tile(runs_[r].first + rest / each);
    rest %= each;
    for (int l = 0; l < level; ++l) {
      const index_t below = descendants(l + 1, level, std::min(splits_[l], part.end - part.begin));
      enter(part, rest / below, splits_[l]);
      rest %= below;
    }
    part.ordinal = ordinal;
    return extended(part);
  }

  Part leaf_at(index_t x) const { return locate(leaf_level(), x); }

  [[gnu::cold]] HTA_ONCE std::uint64_t hash() const {
    std::uint64_t hash = mix(mix(mix(hash_text("axis"), extent_), runs_.size()), splits_.size());
    for (const Run& run : runs_) hash = mix(mix(hash, run.begin), run.size);
    for (const index_t size : splits_) hash = mix(hash, size);
    return mix(hash, extension_);
  }

  friend bool operator==(const Axis&, const Axis&) = default;

 private:
  struct Run {
    index_t begin;
    index_t size;
    index_t first;  ///< Its first top-level tile.

    friend bool operator==(const Run&, const Run&) = default;
  };

  Part plain_tile(index_t t) const {
    const Run& run = runs_[find_run([&](std::size_t r) { return runs_[r].first <= t; })];
    const index_t begin = run.begin + (t - run.first) * run.size;
    return {begin, begin + run.size, t, t};
  }

  Part extended(Part part) const {
    if (part.end == extent_) part.end += extension_;
    return part;
  }

  index_t before_extension(index_t x) const {
    return extension_ > 0 ? std::min(x, extent_ - 1) : x;
  }

  static void enter(Part& part, index_t child, index_t size) {
    part.begin += child * size;
    part.end = part.begin + std::min(size, part.end - part.begin);
  }

  /// The last run that `starts_before` accepts.
  template <class Predicate>
  std::size_t find_run(Predicate starts_before) const {
    std::size_t low = 0;
    for (std::size_t high = runs_.size(); high - low > 1;) {
      const std::size_t middle = (low + high) / 2;
      (starts_before(middle) ? low : high) = middle;
    }
    return low;
  }

  index_t first(int level, std::size_t run) const {
    return level == 0 ? runs_[run].first : firsts_[(level - 1) * runs_.size() + run];
  }

  /// How many tiles of level `to` lie in a tile of `size` elements on level `from`.
  index_t descendants(int from, int to, index_t size) const {
    return from == to ? 1 : count_below(from, to, size);
  }

  HTA_ONCE index_t count_below(int from, int to, index_t size) const {
    const index_t whole = size / splits_[from];
    const index_t rest = size % splits_[from];
    return (whole > 0 ? whole * descendants(from + 1, to, splits_[from]) : 0) +
           (rest > 0 ? descendants(from + 1, to, rest) : 0);
  }

  List<Run> runs_;
  List<index_t> splits_;
  List<index_t> firsts_;  ///< Per level below the top, per run: its first ordinal.
  index_t extent_ = 0;    ///< Without the extension.
  index_t extension_ = 0;
  index_t tiles_ = 0;
};

/// Tiles of `size` elements, the last one ragged.
[[gnu::cold]] HTA_ONCE Axis axis_by_size(index_t extent, index_t size) {
  Axis axis;
  axis.append(extent / size, size);
  axis.append(1, extent % size);
  return axis;
}

/// At most `count` tiles whose sizes differ by at most one, the larger ones first.
[[gnu::cold]] HTA_ONCE Axis axis_by_count(index_t extent, index_t count) {
  Axis axis;
  axis.append(extent % count, extent / count + 1);
  axis.append(count - extent % count, extent / count);
  return axis;
}

}  // namespace hta::detail
