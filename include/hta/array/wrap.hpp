#pragma once

#include <algorithm>
#include <string>
#include <type_traits>
#include <utility>

#include "hta/array/hta.hpp"
#include "hta/core/linkage.hpp"

namespace hta {
namespace detail {

/// The shape of one rank's tiles, packed in index order.
[[gnu::cold]] HTA_ONCE Point local_shape(const Layout& layout, int who) {
  Point shape;
  for (int d = 0; d < layout.dims; ++d) {
    const Share share = layout.share(d, who);
    for (index_t k = 0; k < share.count; ++k) {
      const Part tile = layout.axes[d].tile(share.first + k * share.step);
      shape[d] += tile.end - tile.begin;
    }
  }
  return shape;
}

/// Whether every element has an address of its own.
[[gnu::cold]] HTA_ONCE bool strides_fit(const Point& strides, const Point& shape, int dims) {
  for (int d = 0; d < dims; ++d) {
    if (strides[d] < 1) return false;
    for (int e = 0; e < dims; ++e) {
      const bool outer = e != d && shape[d] > 1 && shape[e] > 1 && strides[e] >= strides[d];
      if (outer && strides[e] / shape[d] < strides[d]) return false;
    }
  }
  return true;
}

/// Memory and strides differ by rank, so the ranks agree on whether all are valid, and on the
/// order that they imply.
[[gnu::cold]] HTA_ONCE void adopt_memory(Runtime& runtime, Layout& layout, const Backing& backing) {
  if (!layout.owners.empty() || !layout.exists.empty()) {
    fail("wrap() needs a block or cyclic distribution, and no absent tiles");
  }
  if (layout.composite) fail("wrap() cannot take a .codec, since the caller's memory is dense");
  const int dims = layout.dims;
  const Point shape = local_shape(layout, runtime.rank());
  const index_t lead = backing.strides[dims - 1] - backing.strides[0];
  std::string mine = volume(shape, dims) == 0 || lead == 0 ? "" : lead > 0 ? "c" : "r";
  if (volume(shape, dims) > 0 &&
      (backing.memory == nullptr || !strides_fit(backing.strides, shape, dims))) {
    mine = text("wrap() on rank ", runtime.rank(), " cannot hold its ", show(shape, dims),
                " elements ",
                backing.memory == nullptr ? "at a null pointer"
                                          : text("with the strides ", show(backing.strides, dims)));
  }
  std::string order;
  for (const std::string& each : all_gather(runtime, mine)) {
    if (each.size() > 1) throw Error(each);
    if (order.empty()) order = each;
  }
  if (!order.empty()) layout.order = order == "c" ? column_major : row_major;
  layout.shadow = {};
  layout.seal();
}

}  // namespace detail

/// An array in the caller's memory. `local` holds this rank's tiles as one array with `strides`,
/// packed in index order as ScaLAPACK does. The caller may touch it after `context.wait()`.
template <class T, int N>
HTA<T, N> wrap(Context& context, const Tiling<N>& tiling, T* local,
               const std::type_identity_t<Index<N>>& strides,
               const std::type_identity_t<Options<N>>& options = {}) {
  return detail::as_call(runtime_of(context), "wrap()", [&] {
    const auto layout =
        detail::make_layout(detail::TilingAccess::axes(tiling), context.ranks(), options);
    detail::Backing backing{.constants = detail::boundary_constants<T>(*layout, true),
                            .external = true,
                            .memory = reinterpret_cast<std::byte*>(local),
                            .strides = detail::to_point(strides)};
    detail::adopt_memory(runtime_of(context), *layout, backing);
    return HTA<T, N>(detail::make_array(runtime_of(context), layout, detail::element_type<T>,
                                        std::move(backing)));
  });
}

}  // namespace hta
