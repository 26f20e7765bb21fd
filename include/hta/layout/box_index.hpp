#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>

#include "hta/core/any_box.hpp"

namespace hta::detail {

/// Finds the boxes that may overlap a given one, at a cost that follows that box and not their
/// number. Boxes are sorted by their extents, rounded up to powers of two, and then by their first
/// corners: of one size, only those whose corners lie a little before the given box can reach it.
template <class Value>
class BoxIndex {
  /// The group, the size, and the first corner.
  using Key = std::array<index_t, 2 + max_dims>;
  using Map = std::multimap<Key, Value>;

 public:
  using Handle = typename Map::iterator;

  /// Only boxes of one `group` can overlap. The box is not empty, and has no negative index.
  Handle insert(index_t group, const AnyBox& box, const Value& value) {
    Key key{group};
    for (int d = 0; d < box.dims; ++d) {
      key[1] |= static_cast<index_t>(std::bit_width(static_cast<std::uint64_t>(box.extent(d) - 1)))
                << (8 * d);
      key[2 + d] = box.begin[d];
    }
    return map_.emplace(key, value);
  }

  void erase(Handle handle) { map_.erase(handle); }

  /// Calls `visit(value)` for all boxes that overlap `box`, and for some near it. It may erase the
  /// box that it is given.
  template <class Visit>
  void for_each_near(index_t group, const AnyBox& box, Visit visit) {
    for (auto at = map_.lower_bound({group}); at != map_.end() && at->first[0] == group;) {
      Key next = at->first;
      int d = 0;
      while (d < box.dims && next[2 + d] >= lowest(next, box, d) && next[2 + d] < box.end[d]) ++d;
      if (d == box.dims) {
        visit(Value((at++)->second));
        continue;
      }
      // Skip to where this coordinate is in range, or else to the next value of the one before it.
      const bool early = next[2 + d] < box.end[d];
      std::fill(next.begin() + 2 + d, next.end(), 0);
      early ? next[2 + d] = lowest(next, box, d) : ++next[1 + d];
      at = map_.lower_bound(next);
    }
  }

 private:
  /// The first corner along `d` from which a box of the key's size reaches `box`.
  static index_t lowest(const Key& key, const AnyBox& box, int d) {
    return box.begin[d] - (index_t{1} << (key[1] >> (8 * d) & 255)) + 1;
  }

  Map map_;
};

}  // namespace hta::detail
