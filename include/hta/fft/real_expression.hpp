#pragma once

#include <algorithm>
#include <complex>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/fft/expression.hpp"
#include "hta/fft/real_axis.hpp"

namespace hta::detail::fourier {

constexpr const char* name_of(Series series, Direction direction) {
  constexpr const char* names[][2]{{"rfft", "irfft"}, {"dct", "idct"}, {"dst", "idst"}};
  return names[static_cast<int>(series)][static_cast<int>(direction)];
}

/// The shape of a result. For `Series::fourier`, the last of `axes` has `length` real elements.
[[gnu::cold]] inline Point real_result_shape(Series series, Direction direction, Point shape,
                                             int dims, const std::vector<index_t>& axes,
                                             index_t length) {
  const char* name = name_of(series, direction);
  check_axes(name, axes, shape, dims);
  if (series != Series::fourier) return shape;
  if (axes.empty()) fail(name, "() needs an axis");
  index_t& extent = shape[axes.back()];
  if (direction == Direction::inverse && (length < 0 || length / 2 + 1 != extent)) {
    fail("irfft(): axis ", axes.back(), " has ", extent, " frequencies, but a length of ", length,
         " has ", length / 2 + 1);
  }
  extent = direction == Direction::inverse ? length : extent / 2 + 1;
  check_axes(name, axes, shape, dims);
  return shape;
}

/// A real transform of an array or an expression `E`, or its inverse. It is computed by the
/// statement that uses it.
template <class E, Series Kind, Direction Way>
class RealTransform : public Expression {
  static constexpr bool forward = Way == Direction::forward;
  static constexpr bool halves = Kind == Series::fourier;
  using Part = detail::Real<Value<E>>;
  static_assert(Number<Value<E>> && !std::is_same_v<Part, long double>,
                "hta: a transform takes numbers of at most double precision");
  static_assert(!is_complex<Value<E>> || (halves && !forward),
                "hta: rfft, dct, dst, idct and idst take real numbers");
  using Precision = std::conditional_t<std::is_same_v<Part, float>, float, double>;
  using Complex = std::complex<Precision>;
  using In = std::conditional_t<is_complex<Value<E>> || (halves && !forward), Complex, Precision>;
  using P = Pack<Precision, simd_lanes<Precision>>;

 public:
  using value_type = std::conditional_t<halves && forward, Complex, Precision>;
  static constexpr int rank = E::rank;

  RealTransform(E input, std::vector<index_t> axes, index_t length)
      : input_(std::move(input)),
        axes_(std::move(axes)),
        shape_(real_result_shape(Kind, Way, to_point(input_.shape()), rank, axes_, length)) {}

  Index<rank> shape() const { return to_index<rank>(shape_); }

  HTA<value_type, rank> evaluate() const { return HTA<value_type, rank>(compute(nullptr)); }

  void assign_to(const View<value_type, rank>& view) const {
    const Selection& target = selection_of(view);
    runtime_of(target).require_open();
    if (&runtime_of(target) != &runtime_in(input_))
      fail("the arrays of one statement belong to different contexts");
    copy_values(target, compute(&target));
  }

 private:
  friend Runtime& runtime_of(const RealTransform& self) { return runtime_in(self.input_); }

  /// Returns the array that holds the result: `wanted` if it can be.
  Selection compute(const Selection* wanted) const {
    if constexpr (!halves) {
      return series(wanted);
    } else {
      // The real axis goes first, or in the inverse last, and next to it the innermost other one.
      std::vector<index_t> rest(axes_.begin(), axes_.end() - 1);
      std::erase_if(rest, [&](index_t d) { return shape_[d] == 1; });
      std::sort(rest.begin(), rest.end());
      if (wanted != nullptr && wanted->layout().order == column_major)
        std::reverse(rest.begin(), rest.end());
      const int next = rest.empty() ? -1 : static_cast<int>(rest.back());
      if (next >= 0) rest.pop_back();
      const RealAxis<P> real(Kind, Way, static_cast<int>(axes_.back()));
      if constexpr (forward) {
        return to_spectrum(wanted, real, next, rest);
      } else {
        return from_spectrum(wanted, real, next, rest);
      }
    }
  }

  Selection series(const Selection* wanted) const {
    Selection source = elements();
    const Selection target = place_for(wanted, source);
    if (axes_.empty() || target.mapping().empty()) copy_values(target, source);
    for (std::size_t k = 0; k < axes_.size() && !target.mapping().empty(); ++k) {
      RealAxis<P>(Kind, Way, static_cast<int>(axes_[k]))
          .transform(std::exchange(source, target), target);
    }
    return target;
  }

  Selection to_spectrum(const Selection* wanted, const RealAxis<P>& real, int next,
                        const std::vector<index_t>& rest) const {
    const Selection source = elements();
    const Selection target = place_for(wanted, source);
    if (source.mapping().empty()) {
      assign<Complex, rank>(target, Complex{});
      return target;
    }
    const bool shares =
        next >= 0 && real.can_share_pass(next, source.mapping().shape, target.layout());
    real.transform(source, target, shares ? next : -1);
    if (next >= 0 && !shares) complex(target, target, {next});
    if (!rest.empty()) complex(target, target, rest);
    return target;
  }

  Selection from_spectrum(const Selection* wanted, const RealAxis<P>& real, int next,
                          const std::vector<index_t>& rest) const {
    const bool copied = !rest.empty() || !is_array;
    Selection source = rest.empty()
                           ? elements()
                           : selection_of(Transform(input_node(input_), rest, Way).evaluate());
    const Selection target = place_for(wanted, source);
    if (target.mapping().empty()) return target;
    const bool shares = next >= 0 && real.can_share_pass(next, shape_, target.layout());
    if (next >= 0 && !shares) {
      const Selection into = copied ? source : allocate_dense<Complex>(source);
      complex(std::exchange(source, into), into, {next});
    }
    real.transform(source, target, shares ? next : -1);
    return target;
  }

  static constexpr bool is_array = std::is_same_v<E, ArrayNode<In, rank>>;

  Selection elements() const {
    if constexpr (is_array) {
      return input_.view;
    } else {
      return evaluate_as<In>(input_);
    }
  }

  static void complex(const Selection& source, const Selection& target, std::vector<index_t> axes) {
    Transform(ArrayNode<Complex, rank>{{}, source}, std::move(axes), Way)
        .assign_to(View<Complex, rank>(target));
  }

  Selection place_for(const Selection* wanted, const Selection& source) const {
    if (wanted != nullptr && can_work_in(*wanted, {Source{source}})) return *wanted;
    if (wanted != nullptr || !halves)
      return allocate_dense<value_type>(wanted != nullptr ? *wanted : source);
    Runtime& runtime = runtime_of(source);
    return allocate<value_type>(
        runtime,
        default_layout(shape_, rank, sizeof(value_type), runtime.ranks(), {{}, row_major, {}, {}}),
        false);
  }

  E input_;
  std::vector<index_t> axes_;
  Point shape_;
};

template <Series Kind, Direction Way, Shaped E>
auto make_real_transform(const E& value, std::vector<index_t> axes, index_t length = 0) {
  if constexpr (Array<E>) {
    return RealTransform<NodeOf<E>, Kind, Way>(as_node(value), std::move(axes), length);
  } else {
    return RealTransform<E, Kind, Way>(value, std::move(axes), length);
  }
}

}  // namespace hta::detail::fourier
