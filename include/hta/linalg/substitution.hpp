#pragma once

#include "hta/linalg/product.hpp"
#include "hta/linalg/trsm.hpp"

namespace hta::detail {

/// A diagonal block of a triangular matrix, as tasks on any rank solve with it.
template <class T>
class BlockSolver {
 public:
  BlockSolver(TaskBuilder& task, const MatrixView& block, Triangle shape)
      : handle_(block.use(task, Access::read)),
        shape_(shape),
        first_column_(block.array_index(1, 0)) {}

  void operator()(Frame& frame, MatrixRef<T> sides) const {
    const auto triangle = handle_.open<const T>(frame);
    for (index_t j = 0; j < triangle.rows && !shape_.unit; ++j) {
      if (triangle(j, j) != T(0)) continue;
      fail("the triangular matrix is singular: its diagonal is zero in column ", first_column_ + j);
    }
    trsm(triangle, shape_, sides);
  }

 private:
  BlockHandle handle_;
  Triangle shape_;
  index_t first_column_;
};

/// Copies `block` to the owners of x's first row. Only the sender needs to know them all.
inline void bring_to_top_row(MatrixStep& step, const MatrixView& block, const MatrixView& x) {
  RankGroup group;
  const index_t row = x.first_tile(0);
  for (const Part& column : block.first_owner() == step.rank() ? x.leaves(1) : x.own_leaves(1)) {
    add_rank(group, x.owner(row, column.tile));
  }
  step.bring(block, group);
}

/// X = inverse(block) X, where the block and X's rows each lie in one leaf.
template <class T>
void solve_block(const MatrixView& block, Triangle shape, const MatrixView& x) {
  MatrixStep step("triangular solve", x, block.hash());
  bring_to_top_row(step, block, x);
  const index_t row = x.first_tile(0);
  for (const Part& column : x.own_leaves(1)) {
    if (x.owner(row, column.tile) != step.rank()) continue;
    TaskBuilder task = step.task(urgency::feeding);
    const BlockSolver<T> solve(task, block, shape);
    const BlockHandle sides = x.use(task, x.all(0), {column.begin, column.end}, Access::update);
    task.submit([=](Frame& frame) { solve(frame, sides.open<T>(frame)); });
  }
  step.finish_writes();
}

/// X = inverse(A) X for a triangular A, by forward or backward substitution on blocks. Solve on
/// the right by transposing both. X has all its tiles and does not overlap A.
template <BlasScalar T>
void solve_triangular(const MatrixView& A, Triangle shape, const MatrixView& X) {
  if (X.empty()) return;
  Strips steps = common_strips({A.leaves(0), A.leaves(1), X.leaves(0)}, max_depth);
  if (!shape.lower) std::reverse(steps.begin(), steps.end());
  for (const Strip& k : steps) {
    const Interval rest = shape.lower ? Interval{k.end, A.extent(0)} : Interval{0, k.begin};
    solve_block<T>(A(k, k), shape, X.rows(k));
    accumulate_product<T>(X.rows(rest), -1, A(rest, k), X.rows(k));
  }
}

}  // namespace hta::detail
