#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "hta/array/element.hpp"
#include "hta/array/view.hpp"
#include "hta/layout/derived.hpp"
#include "hta/layout/options.hpp"

namespace hta {

/// The base of every expression that has not been evaluated yet. Being in this namespace, it lets
/// argument-dependent lookup find the operators.
struct Expression {};

namespace detail {

/// Anything with a shape and elements.
template <class E>
concept Shaped = Array<E> || std::derived_from<std::remove_cvref_t<E>, Expression>;

/// Defined in assign.hpp.
template <class T, class E>
Selection evaluate_as(const E& expression);

template <int N>
[[gnu::cold]] LayoutOptions layout_options(const Options<N>& options) {
  LayoutOptions result{
      owner_rule(options.distribution), options.order, {}, {}, options.codec != nullptr};
  if (dynamic_cast<const NoCompression*>(options.codec.get()) == nullptr)
    result.compressor = options.codec;
  for (int d = 0; d < N; ++d) {
    result.overlap[d] = options.overlap[d];
    result.boundaries.push_back(options.boundary[d]);
  }
  return result;
}

template <int N>
[[gnu::cold]] std::shared_ptr<Layout> without_absent_tiles(std::shared_ptr<Layout> layout,
                                                           const Options<N>& options) {
  if (options.present) {
    layout->keep_only([&](const Point& tile) { return options.present(to_index<N>(tile)); });
    layout->seal();
  }
  return layout;
}

template <int N>
[[gnu::cold]] std::shared_ptr<Layout> make_layout(const Axes& axes, int ranks,
                                                  const Options<N>& options) {
  return without_absent_tiles(make_layout(axes, ranks, layout_options(options)), options);
}

/// An array of `T` with a layout that exists already.
template <class T>
[[gnu::cold]] Selection allocate(Runtime& runtime, const std::shared_ptr<const Layout>& layout,
                                 bool zeros, bool strict = false) {
  return make_array(runtime, layout, element_type<T>,
                    {.zeros = zeros, .constants = boundary_constants<T>(*layout, strict)});
}

}  // namespace detail

/// A hierarchically tiled array of `T` in `N` dimensions, spread over the ranks of a context.
/// Every rank constructs it and runs the same statements on it.
template <class T, int N>
class HTA : public detail::ArrayBase<T, N> {
  using Base = detail::ArrayBase<T, N>;

 public:
  /// Zeros.
  HTA(Context& context, const Tiling<N>& tiling, const Options<N>& options = {})
      : Base(construct(context, &detail::TilingAccess::axes(tiling), {}, options)) {}

  /// Zeros, in leaves that depend on the shape and on `T` alone.
  HTA(Context& context, const Index<N>& shape, const Options<N>& options = {})
      : Base(construct(context, nullptr, shape, options)) {}

  /// The values of a view or an expression, laid out as `eval` does.
  template <detail::Shaped E>
  requires(E::rank == N && !std::same_as<E, HTA> &&
           std::is_convertible_v<typename E::value_type, T>) HTA(const E& value)
      : Base(detail::evaluate_as<T>(value)) {}

  explicit HTA(detail::Selection whole) : Base(std::move(whole)) {}

  HTA(const HTA& other) : Base(detail::evaluate_as<T>(other)) {}
  HTA(HTA&&) noexcept = default;

  /// Returns at once, unless the memory is the caller's.
  ~HTA() {
    if (!this->moved_from() && state_of(this->storage()).external())
      state_of(this->storage()).quiesce();
  }

  /// Every assignment copies values and keeps this array's layout, unless it was moved from.
  HTA& operator=(const HTA& other) {
    write(other);
    return *this;
  }

  HTA& operator=(HTA&& other) {  // NOLINT(performance-noexcept-move-constructor)
    if (this->moved_from()) {
      swap(other);
    } else {
      write(other);
    }
    return *this;
  }

  template <class Value>
  HTA& operator=(const Value& value) {
    write(value);
    return *this;
  }

  /// Moves no element; views follow the storage.
  void swap(HTA& other) noexcept { std::swap(this->storage(), other.storage()); }

  operator View<T, N>() { return View<T, N>(this->selected()); }
  operator View<const T, N>() const { return View<const T, N>(this->selected()); }

  /// Tiles. Integers alone go down a level.
  template <class... Subscripts>
  View<T, N> operator()(const Subscripts&... subscripts) {
    return this->template select<View<T, N>>(true, subscripts...);
  }

  template <class... Subscripts>
  View<const T, N> operator()(const Subscripts&... subscripts) const {
    return this->template select<View<const T, N>>(true, subscripts...);
  }

  /// Elements. An integer keeps its axis.
  template <class... Subscripts>
  View<T, N> slice(const Subscripts&... subscripts) {
    return this->template select<View<T, N>>(false, subscripts...);
  }

  template <class... Subscripts>
  View<const T, N> slice(const Subscripts&... subscripts) const {
    return this->template select<View<const T, N>>(false, subscripts...);
  }

  /// Collective.
  void set(const Index<N>& index, const T& value) { View<T, N>(this->element(index)) = value; }

 private:
  /// Without `axes`, with the default tiling of `shape`.
  [[gnu::cold]] static detail::Selection construct(Context& context, const detail::Axes* axes,
                                                   const Index<N>& shape,
                                                   const Options<N>& options) {
    return detail::as_call(runtime_of(context), "construction", [&] {
      const detail::LayoutOptions given = detail::layout_options(options);
      const auto layout = detail::without_absent_tiles(
          axes != nullptr ? detail::make_layout(*axes, context.ranks(), given)
                          : detail::default_layout(detail::to_point(shape), N, sizeof(T),
                                                   context.ranks(), given, bool{options.present}),
          options);
      return detail::allocate<T>(runtime_of(context), layout, true, true);
    });
  }

  template <class Value>
  void write(const Value& value) {
    if constexpr (detail::Shaped<Value>) {
      if constexpr (Value::rank == N && std::is_constructible_v<T, typename Value::value_type>) {
        if (this->moved_from()) return void(this->storage() = detail::evaluate_as<T>(value));
      }
    }
    detail::assign<T, N>(this->selected(), value);
  }
};

template <class T, int N>
void swap(HTA<T, N>& a, HTA<T, N>& b) noexcept {
  a.swap(b);
}

namespace detail {

template <class A>
inline constexpr bool is_writable = false;
template <class T, int N>
inline constexpr bool is_writable<HTA<T, N>> = true;
template <class T, int N>
inline constexpr bool is_writable<View<T, N>> = !std::is_const_v<T>;
template <class T, int N>
inline constexpr bool is_writable<const View<T, N>> = !std::is_const_v<T>;

/// For a forwarding reference to an array that is about to be written.
template <class A>
const Selection& written_selection(const std::remove_cvref_t<A>& array) {
  static_assert(is_writable<std::remove_reference_t<A>>,
                "hta: cannot write to a const array, or through a view of one");
  return selection_of(array);
}

}  // namespace detail

/// Zeros with the tiling, owners and options of an array or view; `like<U>` changes the elements.
template <class U = void, detail::Array A>
auto like(const A& model) {
  using T = std::conditional_t<std::is_void_v<U>, typename A::value_type, U>;
  const detail::Selection& view = selection_of(model);
  return HTA<T, A::rank>(detail::as_call(runtime_of(view), "like()", [&] {
    return detail::allocate<T>(
        runtime_of(view),
        detail::layout_of_view(view.array()->shared_layout(), view.mapping(), true), true);
  }));
}

}  // namespace hta
