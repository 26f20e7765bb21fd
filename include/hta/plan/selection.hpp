#pragma once

#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/layout/mapping.hpp"
#include "hta/plan/geometry.hpp"

namespace hta::detail {

/// A view without its element type: an array, which it keeps alive, and a mapping into it.
struct Selection {
  std::shared_ptr<Geometry> array;
  Mapping mapping;

  // Out of line, since every statement of a user's program would repeat them.
  HTA_ONCE Selection() = default;
  HTA_ONCE Selection(std::shared_ptr<Geometry> whole, const Mapping& indices) noexcept
      : array(std::move(whole)), mapping(indices) {}
  HTA_ONCE Selection(const Selection&) = default;
  HTA_ONCE Selection(Selection&&) = default;
  HTA_ONCE Selection& operator=(const Selection&) = default;
  HTA_ONCE Selection& operator=(Selection&&) = default;
  HTA_ONCE ~Selection() = default;

  const Layout& layout() const { return array->layout(); }

  /// All of the view, in its own indices.
  AnyBox box() const { return {mapping.dims, {}, mapping.shape}; }
  bool is_whole() const { return mapping.is_whole(layout().shape); }

  bool same_as(const Selection& other) const {
    return array == other.array && mapping.same_as(other.mapping);
  }
};

/// All of `array`.
HTA_ONCE Selection whole_of(std::shared_ptr<Geometry> array) {
  const Mapping whole(array->layout().shape, array->layout().dims);
  return {std::move(array), whole};
}

}  // namespace hta::detail
