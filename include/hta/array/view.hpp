#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "hta/array/element.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/range.hpp"
#include "hta/executor/context.hpp"
#include "hta/layout/derived.hpp"
#include "hta/layout/tiling.hpp"
#include "hta/layout/view_tiles.hpp"
#include "hta/runtime/blocking.hpp"
#include "hta/storage/store.hpp"

namespace hta {

template <class T, int N>
class View;

namespace detail {

/// Defined in assign.hpp.
template <class T, int N, class Value>
void assign(const Selection& target, const Value& value);

/// One triangle of a square view, for `mldivide` and `mrdivide`.
template <class T>
struct Triangular {
  View<const T, 2> view;
  bool lower;
  bool unit;
};

/// The array's top-level tile that holds a tile of the view.
inline Point top_tile(const Selection& view, const Point& tile) {
  const Mapping& mapping = view.mapping();
  Point top;
  for (int d = 0; d < mapping.dims; ++d) {
    const ViewTiles along(view.layout(), mapping, d, mapping.level);
    top[mapping.axis(d)] = along[resolve(tile[d], along.count(), d, "tiles").first].tile;
  }
  return top;
}

HTA_ONCE void narrow(Selection& view, bool by_tiles, const Subscript* subscripts) {
  as_quiet_call(runtime_of(view), [&] {
    by_tiles ? select_tiles(view.layout(), view.edit(), subscripts)
             : select_elements(view.edit(), subscripts);
  });
}

/// What arrays and views have in common. `T` is not const.
template <class T, int N>
class ArrayBase {
 public:
  static_assert(N >= 1 && N <= max_dims, "hta: an array has 1 to 6 dimensions");
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "hta: an array's elements are trivially copyable");
  static_assert(alignof(T) <= Pool::alignment, "hta: elements are aligned to at most 64 bytes");

  using value_type = T;
  static constexpr int rank = N;

  Index<N> shape() const {
    return selection_ ? to_index<N>(selection_.mapping().shape) : former_shape_;
  }
  /// The number of elements.
  index_t size() const { return volume(shape()); }

  /// The grid that tile indices count in: an array's top-level tiles, or a view's own.
  Index<N> tiles() const {
    const Mapping& mapping = selected().mapping();
    return to_index<N>(tile_grid(selection_.layout(), mapping, mapping.level));
  }

  Tiling<N> tiling() const {
    const Layout& layout = selected().layout();
    const Mapping& mapping = selection_.mapping();
    return TilingAccess::make<N>(
        view_axes(layout, mapping, mapping.level, keeps_splits(layout, mapping)));
  }

  Context& context() const { return runtime_of(selected()).context(); }

  /// The rank that holds a tile.
  int owner(const Index<N>& tile) const {
    return selected().layout().owner(top_tile(selected(), to_point(tile)));
  }

  /// One element, on every rank. Collective.
  T get(const Index<N>& index) const {
    std::byte value[sizeof(T)]{};
    as_call(runtime_of(selected()), "get()", [&] { fetch_element(element(index), value); });
    return load<T>(value);
  }

  /// The strictly lower triangle of a matrix, with ones on the diagonal.
  Triangular<T> lt() const requires(N == 2) { return {View<const T, 2>(selected()), true, true}; }
  /// The upper triangle of a matrix, with its diagonal.
  Triangular<T> ut() const requires(N == 2) { return {View<const T, 2>(selected()), false, false}; }

 protected:
  ArrayBase() = default;
  explicit ArrayBase(const Selection& selection) : selection_(selection) {}
  explicit ArrayBase(Selection&& selection) : selection_(std::move(selection)) {}
  ArrayBase(const ArrayBase&) = default;

  ArrayBase(ArrayBase&& other) noexcept : selection_(std::move(other.selection_)) {
    if (selection_) other.former_shape_ = shape();
  }

  const Selection& selected() const {
    if (!selection_) fail("this array has been moved from; assign to it before using it");
    return selection_;
  }

  template <class Result, class... Subscripts>
  Result select(bool by_tiles, const Subscripts&... subscripts) const {
    static_assert(sizeof...(Subscripts) == N,
                  "hta: a selection takes one index or range for each dimension");
    static_assert((std::convertible_to<Subscripts, Subscript> && ...),
                  "hta: select with integers, all, from(k) or range(begin, end)");
    Result result(selected());
    if constexpr (sizeof...(Subscripts) == N &&
                  (std::convertible_to<Subscripts, Subscript> && ...)) {
      const Subscript list[]{subscripts...};
      Selection& narrowed = result.selection_;
      narrow(narrowed, by_tiles, list);
    }
    return result;
  }

  Selection element(const Index<N>& index) const {
    Selection one = selected();
    for (int d = 0; d < N; ++d) {
      if (index[d] < 0 || index[d] >= shape()[d]) {
        fail("the index ", index, " is outside the shape ", shape());
      }
      as_quiet_call(runtime_of(one), [&] { one.edit().narrow(d, index[d], 1); });
    }
    return one;
  }

  Selection& storage() { return selection_; }
  bool moved_from() const { return !selection_; }

 private:
  friend const Selection& selection_of(const ArrayBase& array) { return array.selected(); }
  friend Selection* handle_of(ArrayBase& array) { return &array.selection_; }

  Selection selection_;
  Index<N> former_shape_;  ///< Once it has been moved from.
};

/// An `HTA` or a `View`, const or not.
template <class A>
concept Array =
    std::derived_from<std::remove_cvref_t<A>, ArrayBase<typename std::remove_cvref_t<A>::value_type,
                                                        std::remove_cvref_t<A>::rank>>;

}  // namespace detail

/// Part of an array, which it keeps alive. Copying a view aliases; assigning to one copies
/// values. A `View<const T, N>` cannot be written.
template <class T, int N>
class View : public detail::ArrayBase<std::remove_const_t<T>, N> {
  using Element = std::remove_const_t<T>;
  using Base = detail::ArrayBase<Element, N>;

 public:
  explicit View(const detail::Selection& selection) : Base(selection) {}

  /// From a writable view; an `HTA` converts itself.
  View(const View<Element, N>& other) requires std::is_const_v<T> : Base(selection_of(other)) {}

  View(const View&) = default;
  View(View&&) noexcept = default;
  ~View() = default;

  // Assignment writes the array, not the view, so these are const.
  const View& operator=(const View& other) const { return write(other); }

  /// From an array, a view, an expression, a future or a scalar.
  template <class Value>
  const View& operator=(const Value& value) const {
    return write(value);
  }

  /// The array's index of the view's first element.
  Index<N> origin() const {
    const detail::Mapping& mapping = this->selected().mapping();
    Index<N> result;
    for (int d = 0; d < N; ++d) result[d] = mapping.first(d);
    return result;
  }

  /// Tiles. Integers alone go down a level.
  template <class... Subscripts>
  View operator()(const Subscripts&... subscripts) const {
    return this->template select<View>(true, subscripts...);
  }

  /// Elements. An integer keeps its axis.
  template <class... Subscripts>
  View slice(const Subscripts&... subscripts) const {
    return this->template select<View>(false, subscripts...);
  }

  /// Collective.
  void set(const Index<N>& index, const Element& value) const {
    View(this->element(index)) = value;
  }

 private:
  template <class Value>
  const View& write(const Value& value) const {
    static_assert(!std::is_const_v<T>, "hta: cannot write through a view of a const array");
    detail::assign<Element, N>(this->selected(), value);
    return *this;
  }
};

template <class T, int N>
void swap(View<T, N>&, View<T, N>&) = delete;  // hta: use swap_values to exchange two views' values

}  // namespace hta

// The generic swap would alias one view, then copy the other's values over both.
namespace std {

template <class T, int N>
void swap(hta::View<T, N>&, hta::View<T, N>&) = delete;  // hta: use hta::swap_values for two views

}  // namespace std
