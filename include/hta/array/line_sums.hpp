#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include "hta/array/element.hpp"
#include "hta/array/reducers.hpp"
#include "hta/tasks/task.hpp"

// Floating-point sums along the lines of a leaf, in about twice the elements' precision. Each line
// is added in order, so the bits do not depend on how the leaf is traversed.

namespace hta::detail {

/// A sum of elements of type `T` in double precision, and what its additions have rounded away.
template <Binary64OrLess T>
struct RunningSum {
  using Wide = typename FloatingSum<T>::Partial;

  /// Adding a negative zero changes nothing, not even a zero's sign.
  Wide sum = -Wide{};
  Wide error{};

  template <class Element>
  void add(const Element& x) {
    if constexpr (std::same_as<T, Wide>) {
      add_exactly(static_cast<T>(x));
    } else {
      sum += static_cast<Wide>(static_cast<T>(x));
    }
  }

  void add(const RunningSum& other) {
    add_exactly(other.sum);
    error += other.error;
  }

  explicit operator T() const {
    if constexpr (is_complex<T>) {
      return T(Wide(corrected(sum.real(), error.real()), corrected(sum.imag(), error.imag())));
    } else {
      return static_cast<T>(corrected(sum, error));
    }
  }

 private:
  /// Knuth's two-sum.
  void add_exactly(Wide x) {
    const Wide next = sum + x;
    const Wide taken = next - sum;
    error += (sum - (next - taken)) + (x - taken);
    sum = next;
  }

  /// The error of a sum that is not finite is NaN.
  static double corrected(double value, double by) {
    return value + (std::abs(by) > 0 ? by : -0.0);
  }
};

/// The axis to loop along: that of memory, unless its rows are too short to pay for starting one.
inline int loop_axis(const OperandView& operand) {
  int inner = operand.inner;
  for (int d = 0; d < operand.dims; ++d) {
    if (operand.axes[inner].size < 8 && operand.axes[d].size > operand.axes[inner].size) inner = d;
  }
  return inner;
}

/// Adds the elements of `in` along `axis` to each line's `RunningSum<T>` in `start`. `out` gets the
/// line's total, or with `Scan` every total on the way, and may then be `in`. The strides of all
/// three are by the operand's axes.
template <class T, class Out, class In, bool Scan>
class LineSums {
 public:
  LineSums(const Strided& out, const Strided& in, const Strided& start, const OperandView& operand,
           int axis)
      : out_(out),
        in_(in),
        start_(start),
        operand_(operand),
        axis_(axis),
        across_(loop_axis(operand)) {}

  void run() {
    Point counts = operand_.shape();
    counts[axis_] = 1;
    const index_t lines = counts[across_];
    counts[across_] = ceil_div(lines, bundle);
    for_each_point(counts, operand_.dims, [&](Point at) {
      at[across_] *= bundle;
      auto* to = reinterpret_cast<Out*>(out_.at(at, operand_.dims, sizeof(Out)));
      const auto* from = reinterpret_cast<const In*>(in_.at(at, operand_.dims, sizeof(In)));
      const auto* first = reinterpret_cast<const Sum*>(start_.at(at, operand_.dims, sizeof(Sum)));
      if (across_ == axis_) return one_line(to, from, *first);
      side_by_side(to, from, first, std::min(bundle, lines - at[across_]));
    });
  }

 private:
  using Sum = RunningSum<T>;

  /// The most lines that advance together. Their sums stay in the first-level cache.
  static constexpr index_t bundle = 512;

  void one_line(Out* to, const In* from, Sum total) const {
    const index_t length = operand_.axes[axis_].size;
    const index_t to_step = out_.stride[axis_];
    const index_t from_step = in_.stride[axis_];
    for (index_t i = 0; i < length; ++i) {
      total.add(from[i * from_step]);
      if constexpr (Scan) to[i * to_step] = static_cast<Out>(total);
    }
    if constexpr (!Scan) *to = static_cast<Out>(total);
  }

  void side_by_side(Out* to, const In* from, const Sum* first, index_t lines) {
    const index_t to_step = out_.stride[across_];
    const index_t from_step = in_.stride[across_];
    for (index_t k = 0; k < lines; ++k) {
      sums_[k] = first[k * start_.stride[across_]].sum;
      errors_[k] = first[k * start_.stride[across_]].error;
    }
    for (index_t i = 0; i < operand_.axes[axis_].size; ++i) {
      const In* row = from + i * in_.stride[axis_];
      [[maybe_unused]] Out* totals = Scan ? to + i * out_.stride[axis_] : to;
#if !defined(__clang__)
#pragma GCC ivdep
#endif
      for (index_t k = 0; k < lines; ++k) {
        Sum total{sums_[k], errors_[k]};
        total.add(row[k * from_step]);
        sums_[k] = total.sum;
        errors_[k] = total.error;
        if constexpr (Scan) totals[k * to_step] = static_cast<Out>(total);
      }
    }
    for (index_t k = 0; !Scan && k < lines; ++k) {
      to[k * to_step] = static_cast<Out>(Sum{sums_[k], errors_[k]});
    }
  }

  Strided out_;
  Strided in_;
  Strided start_;
  const OperandView& operand_;
  int axis_;
  int across_;
  typename Sum::Wide sums_[bundle];
  typename Sum::Wide errors_[bundle];
};

}  // namespace hta::detail
