#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "hta/array/element.hpp"
#include "hta/array/operators.hpp"
#include "hta/array/rows.hpp"
#include "hta/core/exact_sum.hpp"

// Reductions whose leaves combine exactly, in any order. Each has
//
//   leaf(leaf, walk, rows)   its `Partial` for one leaf, in an order fixed by the leaf's shape
//   add(partial, repeat)     takes in a leaf that stands for `repeat` like it
//   repeats_exactly(partial, count)   whether that, for one element, gives what a leaf of them
//   would add(other)               takes in another rank's, unless it derives from `ExactSums`
//   result()

namespace hta::detail {

/// One running value for each position in a block: a fixed order that vectorises.
template <class Lane>
struct Lanes {
  Lane values[block_length];

  explicit Lanes(Lane start) {
    for (Lane& value : values) value = start;
  }

  template <int Dims, class Rows, class Step>
  [[gnu::noinline, gnu::flatten]] void fold(Walk<Dims> walk, Rows& rows, Step step) {
    Lanes local = *this;  // It lives in registers.
    walk.for_each_row(
        [&](const Point& at) { fold_row(local, rows(at), walk.length, walk.general, step); });
    *this = local;
  }

  template <class Row, class Step>
  void fold_row(Lanes& local, Row row, index_t length, bool general, Step step) {
    index_t i = 0;
    for (const index_t end = general ? 0 : length; i + block_length <= end; i += block_length) {
#if defined(__clang__)
#pragma unroll
#else
      // Fewer than its trips, so that it is vectorised first. Unrolled first, the conditional loads
      // of a `where` become one group, to all of which GCC 12 applies the first one's mask.
#pragma GCC unroll 8
#endif
      for (int k = 0; k < block_length; ++k)
        local.values[k] = step(local.values[k], row(Column(i + k, false)));
    }
    if (i == length) return;
    *this = local;
    for (; i < length; ++i) {
      Lane& value = values[i & (block_length - 1)];
      value = step(value, row(i));
    }
    local = *this;
  }

  template <class Join>
  Lane join(Join op) {
    for (int half = block_length / 2; half > 0; half /= 2) {
      for (int k = 0; k < half; ++k) values[k] = op(values[k], values[k + half]);
    }
    return values[0];
  }
};

/// The sum of `term(element)` over a leaf.
template <class Lane, int Dims, class Rows, class Term>
Lane sum_of_leaf(const Walk<Dims>& walk, Rows& rows, Term term) {
  Lanes<Lane> lanes(Lane{});
  lanes.fold(walk, rows, [term](Lane sum, const auto& x) { return sum + term(x); });
  return lanes.join(std::plus<>{});
}

template <class T>
concept Binary64OrLess = std::same_as < Real<T>,
float > || std::same_as<Real<T>, double>;

/// The state of a reducer that travels packed.
template <int Count>
struct ExactSums {
  ExactSum sums[Count];
};

/// A reducer's state as bytes.
template <class Reducer>
struct ReducerBytes {
  static constexpr bool packs = requires(Reducer state) { state.sums; };

  static constexpr std::size_t least_bytes() {
    if constexpr (packs) return std::extent_v<decltype(Reducer::sums)> * ExactSum::least_packed;
    return sizeof(Reducer);
  }

  /// It must precede `write`.
  static std::size_t bytes(Reducer& state) {
    std::size_t total = packs ? 0 : sizeof(Reducer);
    if constexpr (packs) {
      for (ExactSum& sum : state.sums) total += sum.packed_bytes();
    }
    return total;
  }

  static void write(const Reducer& state, std::byte* at) {
    if constexpr (packs) {
      for (const ExactSum& sum : state.sums) at = sum.pack(at);
    } else {
      std::memcpy(at, &state, sizeof(Reducer));
    }
  }

  /// Returns the end of the bytes.
  static const std::byte* add(Reducer& state, const std::byte* at) {
    if constexpr (packs) {
      for (ExactSum& sum : state.sums) at = sum.add_packed(at);
      return at;
    } else {
      state.add(load<Reducer>(at));
      return at + sizeof(Reducer);
    }
  }
};

/// Whether every sum of up to `count` terms `x` is exact, and far from the ends of the range.
inline bool adds_exactly(double x, index_t count) {
  const int spare = std::countr_zero(std::bit_cast<std::uint64_t>(x) | std::uint64_t{1} << 52U);
  return x == 0 ||
         (std::abs(x) > 0x1p-700 && std::abs(x) < 0x1p700 && count <= index_t{1} << spare);
}

/// Leaves are summed in double precision, and their sums added exactly.
template <Binary64OrLess T>
class FloatingSum : public ExactSums<is_complex<T> ? 2 : 1> {
 public:
  using Partial = std::conditional_t<is_complex<T>, std::complex<double>, double>;
  static constexpr bool by_rows = false;

  template <int Dims, class Rows>
  static Partial leaf(const Leaf&, const Walk<Dims>& walk, Rows& rows) {
    return sum_of_leaf<Partial>(walk, rows, [](const T& x) { return static_cast<Partial>(x); });
  }

  static bool repeats_exactly(const Partial& partial, index_t count) {
    return adds_exactly(std::real(partial), count) && adds_exactly(std::imag(partial), count);
  }

  void add(const Partial& partial, index_t repeat) {
    this->sums[0].add(std::real(partial), repeat);
    if constexpr (is_complex<T>) this->sums[1].add(partial.imag(), repeat);
  }

  T result() const {
    if constexpr (is_complex<T>) {
      return static_cast<T>(Partial(this->sums[0].value(), this->sums[1].value()));
    } else {
      return static_cast<T>(this->sums[0].value());
    }
  }
};

/// The type of a sum: integers widen to 64 bits.
template <class T>
using SumOf = std::conditional_t<
    std::is_integral_v<T>,
    std::conditional_t<std::is_signed_v<T> || std::same_as<T, bool>, index_t, std::uint64_t>, T>;

/// Wraps around on overflow.
template <std::integral T>
class IntegerSum {
 public:
  using Partial = std::uint64_t;
  static constexpr bool by_rows = false;

  template <int Dims, class Rows>
  static Partial leaf(const Leaf&, const Walk<Dims>& walk, Rows& rows) {
    return sum_of_leaf<Partial>(walk, rows, [](T x) { return static_cast<Partial>(SumOf<T>{x}); });
  }

  static bool repeats_exactly(Partial /*partial*/, index_t /*count*/) { return true; }
  void add(Partial partial, index_t repeat) { sum_ += partial * static_cast<Partial>(repeat); }
  void add(const IntegerSum& other) { sum_ += other.sum_; }
  SumOf<T> result() const { return static_cast<SumOf<T>>(sum_); }

 private:
  Partial sum_ = 0;
};

/// The Euclidean norm. A leaf whose squares would overflow or underflow is summed again, scaled.
template <class T>
class Norm : public ExactSums<3> {
 public:
  struct Partial {
    double squares = 0;
    int range = middle;
  };

  using Result = std::conditional_t<std::is_floating_point_v<Real<T>>, Real<T>, double>;
  static constexpr bool by_rows = false;

  template <int Dims, class Rows>
  static Partial leaf(const Leaf&, const Walk<Dims>& walk, Rows& rows) {
    const double plain = sum_of_leaf<double>(walk, rows, [](const T& x) { return square(x, 1); });
    if (!(plain < 0x1p-800 || plain > 0x1p800)) return {plain};
    const int range = plain < 1 ? small : large;
    const auto scaled = [scale = scales[range]](const T& x) { return square(x, scale); };
    return {sum_of_leaf<double>(walk, rows, scaled), range};
  }

  static bool repeats_exactly(const Partial& partial, index_t count) {
    return partial.squares == 0 ||
           (partial.range == middle && adds_exactly(partial.squares, count));
  }

  void add(const Partial& partial, index_t repeat) {
    sums[partial.range].add(partial.squares, repeat);
  }

  Result result() const {
    double norm = 0;
    for (int range = 0; range < 3; ++range) {
      const double part = std::sqrt(sums[range].value()) / scales[range];
      if (std::isnan(part)) return std::numeric_limits<Result>::quiet_NaN();
      norm = std::hypot(norm, part);
    }
    return static_cast<Result>(norm);
  }

 private:
  enum Range { small, middle, large };
  static constexpr double scales[]{0x1p600, 1, 0x1p-600};

  static double square(const T& x, double scale) {
    const double re = static_cast<double>(std::real(x)) * scale;
    if constexpr (is_complex<T>) {
      const double im = static_cast<double>(x.imag()) * scale;
      return re * re + im * im;
    } else {
      return re * re;
    }
  }
};

/// The largest or smallest element; with `N` > 0, its first position in row-major order.
template <class T, bool Largest, int N = 0>
class Extreme {
 public:
  struct Partial {
    T value{};
    /// Settles ties: the element's position, or else its leaf's.
    Point position;
    bool found = false;
  };

  static constexpr bool by_rows = N > 0;

  template <int Dims, class Rows>
  static Partial leaf(const Leaf& leaf, const Walk<Dims>& walk, Rows& rows) {
    Lanes<T> lanes(rows(Point{})(0));
    lanes.fold(walk, rows, Better<Largest>{});
    Extreme best;
    const T value = lanes.join(Better<Largest>{});
    if constexpr (N == 0) return {value, leaf.begin, true};
    walk.for_each_row([&](Point at) {
      const auto row = rows(at);
      while (at[walk.inner] < walk.length && beats<Largest>(value, T{row(at[walk.inner])}))
        ++at[walk.inner];
      if (at[walk.inner] == walk.length) return;
      for (int d = 0; d < N; ++d) at[d] += leaf.begin[d];
      best.add({value, at, true}, 1);
    });
    return best.best_;
  }

  static bool repeats_exactly(const Partial& /*partial*/, index_t /*count*/) { return true; }

  void add(const Partial& other, index_t /*repeat*/) {
    if (!other.found || (best_.found && beats<Largest>(best_.value, other.value))) return;
    if (!best_.found || beats<Largest>(other.value, best_.value) ||
        std::lexicographical_compare(&other.position[0], &other.position[0] + max_dims,
                                     &best_.position[0], &best_.position[0] + max_dims)) {
      best_ = other;
    }
  }

  void add(const Extreme& other) { add(other.best_, 1); }

  auto result() const {
    if constexpr (N == 0) {
      return best_.value;
    } else {
      return to_index<N>(best_.position);
    }
  }

 private:
  Partial best_;
};

}  // namespace hta::detail
