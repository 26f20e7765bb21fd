#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <type_traits>
#include <utility>

#include "hta/array/element.hpp"
#include "hta/array/reducers.hpp"
#include "hta/core/simd.hpp"

// Floating-point sums along the lines of a leaf, in about twice the elements' precision. The order
// of the additions follows from the leaf's shape and order alone.

namespace hta::detail {

/// Knuth's: adds `x` to `sum`, and what that rounds away to `error`.
template <class Value>
[[gnu::always_inline]] inline void two_sum(Value& sum, Value& error, Value x) {
  const Value next = sum + x;
  const Value taken = next - sum;
  error = error + ((sum - (next - taken)) + (x - taken));
  sum = next;
}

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
      two_sum(sum, error, static_cast<T>(x));
    } else {
      sum += static_cast<Wide>(static_cast<T>(x));
    }
  }

  void add(const RunningSum& other) {
    two_sum(sum, error, other.sum);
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

/// Adds the elements of `in` along `axis` to each line's `RunningSum<T>` in `start`, which only a
/// `Scan` gives each line anew. `out` gets the line's total, or with `Scan` every total on the way,
/// and may then be `in`. The strides of all three are by the operand's axes.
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
        across_(side_axis(operand, axis)) {}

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
      const index_t count = std::min(bundle, lines - at[across_]);
      index_t done = 0;
      if constexpr (vectorises) {
        if (operand_.axes[axis_].size > 0) done = count - count % Vector::lanes;
        in_vectors(to, from, *first, done);
      }
      side_by_side(to + done * out_.stride[across_], from + done * in_.stride[across_], first,
                   count - done);
    });
  }

 private:
  using Sum = RunningSum<T>;
  using Vector = Simd<double>;
  static constexpr bool vectorises = !Scan && std::is_floating_point_v<T> && std::same_as<In, T>;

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
    if (lines == 0) return;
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

  /// Longer lines lie side by side too, if vectors can then take several at once.
  static int side_axis(const OperandView& operand, int axis) {
    int side = loop_axis(operand);
    for (int d = 0; vectorises && side == axis && d < operand.dims; ++d) {
      const int other = operand.inner == 0 ? d : operand.dims - 1 - d;
      if (other != axis && operand.axes[other].size >= Vector::lanes) side = other;
    }
    return side;
  }

  template <std::size_t... Lane>
  [[gnu::always_inline]] static Vector load(const In* first, index_t step,
                                            std::index_sequence<Lane...> /*lanes*/) {
    if constexpr (std::same_as<In, double>) {
      if (step == 1) return Vector::load(first);
    }
    return {typename Vector::Native{static_cast<double>(first[index_t{Lane} * step])...}};
  }

  /// As `side_by_side`, for whole vectors of lines that all have one start. Their sums stay in
  /// registers for a few rows, or for all if each line is in one stretch of memory.
  void in_vectors(Out* to, const In* from, const Sum start, index_t lines) {
    const index_t length = operand_.axes[axis_].size;
    const index_t along = in_.stride[axis_];
    const index_t across = in_.stride[across_];
    const index_t to_step = out_.stride[across_];
    const index_t depth = along < across ? length : 8;
    for (index_t begin = 0; begin < length; begin += depth) {
      const index_t end = std::min(begin + depth, length);
      for (index_t k = 0; k < lines; k += Vector::lanes) {
        Vector sum = begin == 0 ? Vector::broadcast(start.sum) : Vector::load(sums_ + k);
        Vector error = begin == 0 ? Vector::broadcast(start.error) : Vector::load(errors_ + k);
        for (index_t i = begin; i < end; ++i) {
          // The processor does not foresee this order.
          __builtin_prefetch(along < across
                                 ? from + (k + 8 * Vector::lanes) * across + i * Vector::lanes
                                 : from + (i + depth) * along + k * across);
          const Vector x = load(from + i * along + k * across, across,
                                std::make_index_sequence<Vector::lanes>{});
          std::same_as<T, double> ? two_sum(sum, error, x) : void(sum = sum + x);
        }
        if (end < length) {
          sum.store(sums_ + k);
          error.store(errors_ + k);
        } else {
          hand_out(to + k * to_step, to_step, sum, error);
        }
      }
    }
  }

  [[gnu::always_inline]] static void hand_out(Out* to, index_t step, Vector sum,
                                              const Vector& error) {
    if constexpr (std::same_as<Out, Sum>) {
      for (int k = 0; k < Vector::lanes; ++k) to[k * step] = {sum[k], error[k]};
    } else {
      // As `RunningSum` corrects it.
      sum.value += error.value < 0 || error.value > 0 ? error.value : Vector::broadcast(-0.0).value;
      if constexpr (std::same_as<Out, double>) {
        if (step == 1) return sum.store(to);
      }
      for (int k = 0; k < Vector::lanes; ++k) to[k * step] = static_cast<Out>(sum[k]);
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

/// Whether a leaf has only a few long lines along `axis`, which lie interleaved in its memory.
inline bool has_few_lines(const OperandView& operand, int axis) {
  const index_t length = operand.axes[axis].size;
  const bool outermost = axis == (operand.inner == 0 ? operand.dims - 1 : 0);
  return outermost && length >= 64 && volume(operand.shape(), operand.dims) < block_length * length;
}

/// Sums such lines, which `in` has without gaps. One line's additions wait for each other, so each
/// is dealt out to several sums, as if the leaf were a matrix with longer rows.
template <class T, class Out, class In>
void sum_few_lines(const Strided& out, const Strided& in, const RunningSum<T>& start,
                   const OperandView& operand, int axis) {
  constexpr index_t strands = block_length;
  Point shape = operand.shape();
  const index_t length = std::exchange(shape[axis], 1);
  const index_t lines = volume(shape, operand.dims);
  const Extent axes[]{{length / strands, 0, 0}, {strands * lines, 0, 0}};
  const OperandView matrix{nullptr, axes, 0, 0, 2, 1};
  RunningSum<T> zero;
  RunningSum<T> parts[strands * block_length];
  LineSums<T, RunningSum<T>, In, false>({reinterpret_cast<std::byte*>(parts), {0, 1, 0, 0, 0, 0}},
                                        {in.data, {strands * lines, 1, 0, 0, 0, 0}},
                                        {reinterpret_cast<std::byte*>(&zero)}, matrix, 0)
      .run();
  for_each_point(shape, operand.dims, [&](const Point& at) {
    const auto* line = reinterpret_cast<const In*>(in.at(at, operand.dims, sizeof(In)));
    RunningSum<T> total = start;
    for (index_t k = 0; k < strands; ++k) total.add(parts[k * lines + (line - in.as<const In>())]);
    for (index_t i = length - length % strands; i < length; ++i) total.add(line[i * lines]);
    *reinterpret_cast<Out*>(out.at(at, operand.dims, sizeof(Out))) = static_cast<Out>(total);
  });
}

}  // namespace hta::detail
