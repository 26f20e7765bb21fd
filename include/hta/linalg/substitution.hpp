#pragma once

#include "hta/linalg/product.hpp"
#include "hta/linalg/trsm.hpp"

namespace hta::detail {

/// A diagonal block of a triangular matrix, as jobs on any rank solve with it.
struct BlockSolver {
  BlockHandle handle;
  Triangle shape;
  index_t first_column;

  BlockSolver(PlanBuilder& plan, const MatrixView& block, Triangle triangle)
      : handle(block.use(plan, Access::read)),
        shape(triangle),
        first_column(block.array_index(1, 0)) {}

  /// With empty `sides`, it only checks the diagonal.
  template <class T>
  void operator()(Frame& frame, MatrixRef<T> sides) const {
    const auto triangle = handle.open<const T>(frame);
    for (index_t j = 0; j < triangle.rows && !shape.unit; ++j) {
      if (triangle(j, j) != T(0)) continue;
      fail("the triangular matrix is singular: its diagonal is zero in column ", first_column + j);
    }
    if (!sides.empty()) trsm(triangle, shape, sides);
  }
};

/// After the jobs, of which those on the owners of x's first row read `block`.
[[gnu::noinline]] inline void offer_to_top_row(PlanBuilder& plan, const MatrixView& block,
                                               const MatrixView& x) {
  const bool owns = block.first_owner() == plan.rank();
  if (plan.ranks() == 1 || (!owns && plan.plan().transfers.empty())) return;
  const index_t row = x.first_tile(0);
  RankGroup group = x.whole_line(0, row);
  if (group.empty()) {
    for (const Part& column : x.leaves(1)) group.add(x.owner(row, column.tile));
  }
  for (int k = 0; owns && k < group.size(); ++k)
    plan.fetch(block.view(), block.view().box(), group[k]);
  plan.relay(block.view(), group.size(),
             [&](const Transfer& /*box*/, int /*reader*/) { return &group; });
}

[[gnu::noinline]] inline void plan_block_solve(PlanBuilder& plan, const MatrixView& block,
                                               Triangle shape, const MatrixView& x) {
  const index_t row = x.first_tile(0);
  for (const Part& column : x.own_leaves(1)) {
    if (x.owner(row, column.tile) != plan.rank()) continue;
    plan.job(plan.rank(), 0, urgency::feeding).pass(BlockSolver(plan, block, shape));
    plan.pass(x.use(plan, x.all(0), {column.begin, column.end}, Access::update));
  }
  offer_to_top_row(plan, block, x);
  plan.writes(x.view());
}

/// X = inverse(block) X, where the block and X's rows each lie in one leaf.
template <class T>
void solve_block(const MatrixView& block, Triangle shape, const MatrixView& x) {
  Bindings bindings =
      step_bindings("triangular solve", {&x, &block}, blas_kernels([](Frame& frame) {
                      const auto& solve = frame.take<BlockSolver>();
                      const auto& sides = frame.take<BlockHandle>();
                      solve(frame, sides.is_zero(frame) ? MatrixRef<T>{} : sides.open<T>(frame));
                    }));
  submit(bindings, [&](PlanBuilder& plan) { plan_block_solve(plan, block, shape, x); });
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
