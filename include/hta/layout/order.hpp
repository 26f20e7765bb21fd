#pragma once

#include <vector>

#include "hta/core/any_box.hpp"
#include "hta/core/error.hpp"
#include "hta/core/linkage.hpp"

namespace hta {

/// The order of the elements of a tile in memory. `nested` gives further values.
enum class Order { row_major, column_major };

inline constexpr Order row_major = Order::row_major;
inline constexpr Order column_major = Order::column_major;

namespace detail {

// A nested order has the octal digits 1, then its axes from the outermost.

constexpr bool is_nested(Order order) { return order != row_major && order != column_major; }

/// The k-th of `dims` axes, from the outermost in memory.
constexpr int nth_axis(Order order, int dims, int k) {
  if (is_nested(order)) return static_cast<int>(order) >> 3 * (dims - 1 - k) & 7;
  return order == column_major ? dims - 1 - k : k;
}

/// The axes `axis(k)` from the outermost on, leaving out negative ones. An order that has a name
/// becomes that one.
template <class Axis>
Order order_of(int count, Axis axis) {
  int code = 1;
  int dims = 0;
  bool rising = true;
  bool falling = true;
  for (int k = 0; k < count; ++k) {
    if (axis(k) < 0) continue;
    if (dims++ > 0) (axis(k) > code % 8 ? falling : rising) = false;
    code = 8 * code + static_cast<int>(axis(k));
  }
  return rising ? row_major : falling ? column_major : static_cast<Order>(code);
}

[[gnu::cold]] HTA_ONCE Order without_axis(Order order, int dims, int dropped) {
  if (!is_nested(order)) return order;
  return order_of(dims, [&](int k) {
    const int axis = nth_axis(order, dims, k);
    return axis == dropped ? -1 : axis > dropped ? axis - 1 : axis;
  });
}

[[gnu::cold]] HTA_ONCE void check_order(Order order, int dims) {
  if (is_nested(order) && static_cast<int>(order) >> 3 * dims != 1)
    fail("the nested() order does not have the array's ", dims, " axes");
}

}  // namespace detail

/// The axes lie in memory in this order, from the outermost to the one whose elements are adjacent.
inline Order nested(const std::vector<index_t>& axes) {
  const auto dims = static_cast<int>(axes.size());
  unsigned seen = 0;
  for (const index_t axis : axes) seen |= axis >= 0 && axis < detail::max_dims ? 1U << axis : 0;
  if (dims > detail::max_dims || seen + 1 != 1U << dims)
    detail::fail("nested() takes each axis once, counting from 0");
  return detail::order_of(dims, [&](int k) { return axes[k]; });
}

}  // namespace hta
