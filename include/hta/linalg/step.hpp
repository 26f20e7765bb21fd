#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <utility>

#include "hta/linalg/blas_resources.hpp"
#include "hta/linalg/gemm.hpp"
#include "hta/linalg/matrix_view.hpp"
#include "hta/plan/builder.hpp"
#include "hta/runtime/bindings.hpp"

// What the steps of the dense algorithms share. Each step is one bounded statement.

namespace hta::detail {

/// Look-ahead is nothing but these priorities: the next panel, and what it waits for, overtakes
/// the bulk of the current update.
namespace urgency {
inline constexpr int filler = -1;
inline constexpr int bulk = 0;
inline constexpr int feeding = 1;  ///< Many bulk tasks wait for it.
inline constexpr int critical = 2;
}  // namespace urgency

/// A `kernel_table` whose kernels may call BLAS.
template <class First, class... Rest>
Shared<Kernels> blas_kernels(First first, Rest... rest) {
  return kernel_table(
      [first, held = std::make_shared<SingleThreadedBlas>()](Frame& frame) { first(frame); },
      rest...);
}

[[gnu::noinline]] inline Bindings step_bindings(const char* name,
                                                std::initializer_list<const MatrixView*> matrices,
                                                Shared<Kernels> kernels) {
  Bindings bindings{(*matrices.begin())->runtime(), name, 0, std::move(kernels)};
  for (const MatrixView* matrix : matrices) {
    bindings.add(matrix->view());
    bindings.signature = mix(bindings.signature, matrix->hash());
  }
  return bindings;
}

/// Uninitialised, by columns, until the task ends.
template <class T>
MatrixRef<T> scratch_matrix(const Frame& frame, index_t rows, index_t columns) {
  const index_t stride = padded_column<T>(rows);
  return {reinterpret_cast<T*>(frame.scratch(stride * columns * sizeof(T))), rows, columns, 1,
          stride};
}

/// Gives the job's buffer `k` room for a matrix, by columns.
template <class T>
MatrixRef<T> allocate_matrix(const Frame& frame, int k, index_t rows, index_t columns) {
  std::byte* memory = frame.allocate(frame.buffer(k), rows * columns * sizeof(T));
  return MatrixRef<T>::by_columns(reinterpret_cast<T*>(memory), rows, columns);
}

/// The matrix that such a buffer holds.
template <class T>
MatrixRef<T> buffered_matrix(const Frame& frame, int k, index_t columns) {
  const auto count = static_cast<index_t>(frame.buffer(k).size / sizeof(T));
  return MatrixRef<T>::by_columns(frame.buffer(k).as<T>(), count / columns, columns);
}

/// The diagonal blocks by which a factorisation advances.
inline Strips diagonal_strips(const MatrixView& square) {
  return common_strips({square.leaves(0), square.leaves(1)}, max_depth);
}

/// Runs `kernel(frame, block, its first column in the array)` on a block within one leaf.
template <class T, class Kernel>
void factor_diagonal_block(const char* name, const MatrixView& block, Kernel kernel) {
  Bindings bindings = step_bindings(
      name, {&block}, blas_kernels([kernel, column = block.array_index(1, 0)](Frame& frame) {
        kernel(frame, frame.take<BlockHandle>().open<T>(frame), column);
      }));
  submit(bindings, [&](PlanBuilder& plan) {
    plan.writes(block.view());
    if (block.first_owner() != plan.rank()) return;
    plan.job(plan.rank(), 0, urgency::critical).pass(block.use(plan, Access::update));
  });
}

}  // namespace hta::detail
