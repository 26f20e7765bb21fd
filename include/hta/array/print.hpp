#pragma once

#include <sstream>
#include <string>
#include <type_traits>

#include "hta/array/assign.hpp"
#include "hta/array/text_table.hpp"
#include "hta/core/linkage.hpp"
#include "hta/layout/tiling.hpp"

namespace hta {
namespace detail {

/// Such as "3 x 256, 232": equal neighbours are counted, and a long list is cut short.
[[gnu::cold]] HTA_ONCE std::string tile_sizes_text(const Axis& axis) {
  const auto size_of = [&](index_t t) { return axis.tile(t).end - axis.tile(t).begin; };
  std::string out;
  for (index_t first = 0, runs = 0; first < axis.tiles(); ++runs) {
    if (runs > 0) out += ", ";
    if (runs == 8) return out + "...";
    index_t end = first + 1;
    while (end < axis.tiles() && size_of(end) == size_of(first)) ++end;
    out += end - first > 1 ? text(end - first, " x ", size_of(first)) : text(size_of(first));
    first = end;
  }
  return out;
}

[[gnu::cold]] HTA_ONCE std::string tiling_text(const Axes& axes) {
  const int dims = static_cast<int>(axes.size());
  const auto each = [&](FunctionRef<index_t(const Axis&)> property) {
    Point values;
    for (int d = 0; d < dims; ++d) values[d] = property(axes[d]);
    return text(show(values, dims));
  };
  std::string out = text(each([](const Axis& axis) { return axis.extent(); }), " in ",
                         each([](const Axis& axis) { return axis.tiles(); }), " tiles of {");
  for (int d = 0; d < dims; ++d) out += text(d > 0 ? "; " : "", tile_sizes_text(axes[d]));
  out += '}';
  for (int level = 0; level < axes[0].leaf_level(); ++level) {
    out += text(", split by ", each([&](const Axis& axis) { return axis.splits()[level]; }));
  }
  return out;
}

template <class T>
std::string element_text(const T& value, const std::ios& format) {
  std::ostringstream cell;
  cell.flags(format.flags());
  cell.precision(format.precision());
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    cell << +value;  // bytes as numbers
  } else {
    static_assert(
        requires { cell << value; }, "hta: to print an array, its elements need an operator<<");
    cell << value;
  }
  return cell.str();
}

}  // namespace detail

/// One line, such as "{1000, 512} in {4, 2} tiles of {3 x 256, 232; 2 x 256}, split by {64, 64}".
template <int N>
std::ostream& operator<<(std::ostream& out, const Tiling<N>& tiling) {
  return out << detail::tiling_text(detail::TilingAccess::axes(tiling));
}

/// Collective: every rank writes the same text to its own stream, in that stream's number format.
/// Only the elements that are shown travel.
template <detail::Shaped E>
std::ostream& operator<<(std::ostream& out, const E& value) {
  using T = typename E::value_type;
  return out << detail::as_call(detail::runtime_in(value), "printing", [&] {
           const detail::Selection whole = detail::readable(value);
           detail::TextTable table(whole.mapping().shape, E::rank);
           table.for_each_corner([&](const detail::AnyBox& corner) {
             detail::Selection part = whole;
             for (int d = 0; d < E::rank; ++d)
               part.edit().narrow(d, corner.begin[d], corner.extent(d));
             const auto values = gather(View<const T, E::rank>(part));
             auto next = values.begin();
             table.fill(corner, [&](const detail::Point&) {
               return detail::element_text<T>(*next++, out);
             });
           });
           return table.str();
         });
}

/// Waits for the value, as `get` does. Not collective.
template <class T>
std::ostream& operator<<(std::ostream& out, const Future<T>& future) {
  return out << future.get();
}

/// The rank of each tile, laid out as an array is, with a dot for an absent tile. Not collective.
template <detail::Array A>
std::string owner_map(const A& array) {
  const detail::Selection& view = selection_of(array);
  const detail::Layout& layout = view.layout();
  detail::TextTable table(detail::to_point(array.tiles()), A::rank);
  table.for_each_corner([&](const detail::AnyBox& corner) {
    table.fill(corner, [&](const detail::Point& tile) {
      const detail::Point top = detail::top_tile(view, tile);
      return layout.present(top) ? detail::text(layout.owner(top)) : ".";
    });
  });
  return table.str();
}

}  // namespace hta
