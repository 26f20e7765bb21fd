#pragma once

#include <concepts>
#include <type_traits>

#include "hta/core/index.hpp"

namespace hta {

/// What a kernel sees of an operand: elements in this rank's memory, for the time of the call.
/// Indices count from the tile's own first element and are not checked.
template <class T, int N>
class Tile {
 public:
  using value_type = std::remove_const_t<T>;

  Tile(T* data, const Index<N>& extents, const Index<N>& strides, const Index<N>& origin)
      : data_(data), extents_(extents), strides_(strides), origin_(origin) {}

  operator Tile<const T, N>() const requires(!std::is_const_v<T>) {
    return {data_, extents_, strides_, origin_};
  }

  index_t extent(int d) const { return extents_[d]; }
  /// In elements.
  index_t stride(int d) const { return strides_[d]; }
  /// The array's index of the first element.
  const Index<N>& origin() const { return origin_; }
  T* data() const { return data_; }

  /// The elements of a box, in the tile's own indices.
  Tile part(const Box<N>& box) const {
    Tile result = *this;
    for (int d = 0; d < N; ++d) {
      result.data_ += box.begin[d] * strides_[d];
      result.extents_[d] = box.end[d] - box.begin[d];
      result.origin_[d] += box.begin[d];
    }
    return result;
  }

  T& operator()(const Index<N>& index) const {
    index_t offset = 0;
    for (int d = 0; d < N; ++d) offset += index[d] * strides_[d];
    return data_[offset];
  }

  template <std::integral... Integers>
  T& operator()(Integers... index) const {
    static_assert(sizeof...(Integers) == N, "hta: a tile takes one index for each dimension");
    index_t offset = 0;
    int d = 0;
    ((offset += static_cast<index_t>(index) * strides_[d++]), ...);
    return data_[offset];
  }

 private:
  T* data_;
  Index<N> extents_;
  Index<N> strides_;
  Index<N> origin_;
};

}  // namespace hta
