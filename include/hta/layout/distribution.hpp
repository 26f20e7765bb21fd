#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "hta/core/any_box.hpp"
#include "hta/core/error.hpp"

namespace hta {
namespace detail {

struct OwnerRule {
  bool cyclic = false;
  int grid_dims = 0;  ///< 0 lets the library choose the grid of ranks.
  Point grid{};
  std::function<index_t(const Point& tile, int dims)> map{};
};

/// A grid of ranks, written as braces of any integer types.
struct RankGrid {
  template <std::integral... Integers>
  RankGrid(Integers... counts)
      : dims(sizeof...(counts)), grid(to_point(Index<sizeof...(counts)>{counts...})) {}

  template <int N>
  RankGrid(const Index<N>& counts) : dims(N), grid(to_point(counts)) {}

  int dims;
  Point grid;
};

template <int N, class F>
index_t call_owner_map(const F& map, const Point& tile, int dims) {
  if constexpr (std::is_invocable_v<const F&, Index<N>>) {
    if (dims == N) return static_cast<index_t>(map(to_index<N>(tile)));
  }
  if constexpr (N < max_dims) {
    return call_owner_map<N + 1>(map, tile, dims);
  } else {
    fail("the function given to mapped() does not take an Index<", dims, ">");
  }
}

}  // namespace detail

/// Which rank owns each top-level tile. Made by `block`, `cyclic` and `mapped`.
class Distribution {
 public:
  Distribution() = default;
  explicit Distribution(detail::OwnerRule rule) : rule_(std::move(rule)) {}

 private:
  friend const detail::OwnerRule& owner_rule(const Distribution& self) { return self.rule_; }

  detail::OwnerRule rule_;
};

/// Each rank owns a box of neighbouring tiles.
inline Distribution block() { return {}; }

/// The same on a grid of ranks numbered row-major. Ranks past the grid own nothing.
inline Distribution block(const detail::RankGrid& ranks) {
  return Distribution({.grid_dims = ranks.dims, .grid = ranks.grid});
}

/// Tiles are dealt out in turn along each axis.
inline Distribution cyclic() { return Distribution({.cyclic = true}); }

inline Distribution cyclic(const detail::RankGrid& ranks) {
  return Distribution({.cyclic = true, .grid_dims = ranks.dims, .grid = ranks.grid});
}

/// `owner(tile index)` is the rank. It is called for every tile when an array is constructed.
template <class F>
Distribution mapped(F owner) {
  return Distribution({.map = [owner = std::move(owner)](const detail::Point& tile, int dims) {
    return detail::call_owner_map<1>(owner, tile, dims);
  }});
}

}  // namespace hta
