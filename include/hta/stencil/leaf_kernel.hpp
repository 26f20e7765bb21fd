#pragma once

#include <array>
#include <type_traits>

#include "hta/array/expression.hpp"
#include "hta/core/linkage.hpp"
#include "hta/layout/footprint.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/prefetcher.hpp"
#include "hta/stencil/convolve_row.hpp"
#include "hta/stencil/transfer_row.hpp"

// Box stencils on one leaf. They treat all axes alike, so the code here renumbers the axes to put
// the contiguous one last.

namespace hta::detail {

/// `values` with the axis `inner` last, and the others from the slowest in memory.
template <int N>
Index<N> inner_last(const Point& values, int inner) {
  Index<N> result;
  for (int k = 0, next = 0; k < N; ++k) {
    const int d = inner == 0 ? N - 1 - k : k;
    result[d == inner ? N - 1 : next++] = values[d];
  }
  return result;
}

template <class T, int N>
struct LeafRows {
  T* data = nullptr;
  Index<N> stride;

  LeafRows() = default;
  LeafRows(const Strided& memory, int inner)
      : data(memory.as<T>()), stride(inner_last<N>(memory.stride, inner)) {}

  T* row(const Index<N>& at) const {
    index_t offset = at[N - 1];
#pragma GCC unroll 5
    for (int d = 0; d < N - 1; ++d) offset += at[d] * stride[d];
    return data + offset;
  }
};

/// Relates the target's grid to the source's: `same` convolves, `doubled` coarsens and `halved`
/// refines.
using Scale = Reach::Kind;

/// The part of the source that a leaf reads, if `off_centre` is the last weight that is not zero.
HTA_ONCE Footprint stencil_footprint(Scale scale, int dims, int off_centre) {
  Footprint footprint{.halo_axes = off_centre};
  for (int d = 0; d < dims; ++d) {
    footprint[d].kind = scale;
    footprint[d].before = off_centre > 0 && scale != Scale::doubled ? 1 : 0;
    footprint[d].after = off_centre > 0 && scale != Scale::halved ? 1 : 0;
  }
  return footprint;
}

template <class T, int N>
int last_used(const std::array<T, N + 1>& weights) {
  int k = N;
  while (k > 0 && weights[k] == T{}) --k;
  return k;
}

template <class T, int N>
int first_off_centre(const std::array<T, N + 1>& weights) {
  int k = 1;
  while (k < N && weights[k] == T{}) ++k;
  return k;
}

/// A box stencil bound to what one leaf reads.
template <class T, int N, Scale Kind>
class LeafStencil {
 public:
  static Footprint footprint(const std::array<T, N + 1>& weights) {
    return stencil_footprint(Kind, N, last_used<T, N>(weights));
  }

  /// Its rows have `count` elements.
  LeafStencil(const std::array<T, N + 1>& weights, const LeafRows<const T, N>& source,
              const Index<N>& begin, index_t count)
      : kernel_(weights), source_(source), begin_(begin), count_(count) {
    if (Kind == Scale::doubled || last_used<T, N>(weights) == 0) return;
    Index<N> halo;
    for (int d = 0; d < N; ++d) halo[d] = 1;
    source_.data = source_.row(halo);
  }

  /// out = base + the row that starts at `at` in the leaf. `base` may be null.
  [[gnu::always_inline]] void operator()(T* out, const T* base, Index<N> at) const {
    SourceRow<T, N> source{};
    [[maybe_unused]] int between = 0;
#pragma GCC unroll 5
    for (int d = 0; d < N - 1; ++d) {
      if constexpr (Kind == Scale::halved) {
        const index_t fine = at[d] + (begin_[d] & 1);
        at[d] = fine >> 1;
        if ((fine & 1) == 0) source.strides[between++] = source_.stride[d];
      } else {
        if (Kind == Scale::doubled) at[d] = 2 * at[d] + 1;
        source.strides[d] = source_.stride[d];
      }
    }
    source.data = source_.row(at);
    if constexpr (Kind == Scale::halved) {
      kernel_(out, base, source, between, begin_[N - 1] & 1, count_);
    } else {
      kernel_(out, base, source, count_);
    }
  }

 private:
  std::conditional_t<
      Kind == Scale::same, RowConvolver<T, N>,
      std::conditional_t<Kind == Scale::doubled, RowCoarsener<T, N>, RowRefiner<T, N>>>
      kernel_;
  LeafRows<const T, N> source_;
  Index<N> begin_;
  index_t count_;
};

/// The rows of a convolution within an expression, which go through a buffer. `source` has the
/// halo.
template <class T, int N>
auto convolved_rows(const std::array<T, N + 1>& weights, const Strided& source,
                    const Binding& binding) {
  const int inner = binding.inner;
  const index_t count = binding.shape()[inner];
  T* row = reinterpret_cast<T*>(binding.leaf.frame.scratch(count * sizeof(T)));
  return [stencil = LeafStencil<T, N, Scale::same>(weights, {source, inner}, {}, count), row,
          inner](const Point& at) {
    stencil(row, nullptr, inner_last<N>(at, inner));
    return [row](Column column) { return row[column.i]; };
  };
}

/// target = the stencil of source 0, plus source 1 if `has_base`, with no row buffer. `Rows` is a
/// class like `LeafStencil`.
template <class T, int N, class Rows>
class StencilKernel final : public LeafKernel {
 public:
  StencilKernel(const std::array<T, N + 1>& weights, bool has_base)
      : weights_(weights), has_base_(has_base) {}

  void run_leaf(const Leaf& leaf) const override {
    const int inner = leaf.inner();
    const Rows stencil(weights_, {leaf.source(0, Fit::rows, inner), inner},
                       inner_last<N>(leaf.begin, inner), leaf.shape()[inner]);
    const LeafRows<T, N> out(leaf.target(Fit::rows, inner, false), inner);
    LeafRows<const T, N> base;
    if (has_base_) base = {leaf.source(1, Fit::rows, inner), inner};
    Prefetcher* const ahead = N > 1 ? prefetcher_of(leaf.frame, inner) : nullptr;
    for_each_row<0>(inner_last<N>(leaf.shape(), inner), {}, [&](const Index<N>& at) {
      if (ahead != nullptr) ahead->advance();
      stencil(out.row(at), base.row(at), at);
    });
  }

 private:
  template <int Axis, class Visit>
  static void for_each_row(const Index<N>& shape, Index<N> at, const Visit& visit) {
    if constexpr (Axis == N - 1) {
      visit(at);
    } else {
      for (; at[Axis] < shape[Axis]; ++at[Axis]) for_each_row<Axis + 1>(shape, at, visit);
    }
  }

  std::array<T, N + 1> weights_;
  bool has_base_;
};

}  // namespace hta::detail
