#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "hta/linalg/geqrt.hpp"
#include "hta/linalg/row_tree.hpp"
#include "hta/linalg/step.hpp"

// QR of a tall panel over a tree of its rows (Demmel, Grigori, Hoemmen and Langou, SIAM J. Sci.
// Comput. 34, A206, 2012). On the way up each node factors its children's triangles, stacked, and
// keeps its reflectors: V, with T in place of its zeros and ones. On the way down it applies them.

namespace hta::detail {

struct TallQr {
  MatrixView a;
  /// Further columns, which only meet the reflectors. There is then no `q`.
  std::optional<MatrixView> sides{};
  /// Gets the orthonormal columns. It lies in one column of leaves, and may be `a`.
  std::optional<MatrixView> q{};
  /// Gets the triangle, and beside it the adjoint of Q times the sides.
  MatrixView r;
  index_t leaf_height = 0;  ///< If there is no `q`.
  index_t first_column = 0;
  const char* column_word = "column";  ///< For errors.
};

template <class T>
class TallQrStep {
 public:
  enum Kernel { up, down };

  explicit TallQrStep(const TallQr& problem)
      : columns_(problem.a.extent(1)),
        width_(problem.r.extent(1)),
        keeps_(problem.q.has_value()),
        in_place_(keeps_ && problem.q->view().same_as(problem.a.view())),
        first_column_(problem.first_column),
        column_word_(problem.column_word) {}

  void plan(PlanBuilder& plan, const TallQr& problem) const {
    const RowTree tree = keeps_ ? tree_of_leaves(*problem.q) : tree_of_heights(problem);
    std::vector<Stage> stages(tree.size());
    tree.for_each_upward([&](int k) { plan_up(plan, problem, tree, k, stages); });
    plan.writes(problem.r.view());
    if (!keeps_) return;
    for (int k = tree.root(); k >= 0; --k) plan_down(plan, *problem.q, tree, k, stages);
    plan.writes(problem.q->view());
  }

  void go_up(Frame& frame) const {
    const auto& node = frame.take<NodeJob>();
    const MatrixRef<T> stack = scratch_matrix<T>(frame, node.rows, width_);
    BlockHandle leaf;
    if (node.children == 0) {
      (leaf = frame.take<BlockHandle>()).copy(frame, stack.column_range(0, columns_));
      if (width_ > columns_)
        frame.take<BlockHandle>().copy(frame, stack.column_range(columns_, width_));
    }
    for (index_t k = 0, top = 0; k < node.children; ++k) {
      const MatrixRef<T> triangle = buffered_matrix<T>(frame, static_cast<int>(k), width_);
      copy_matrix(triangle, stack.row_range(top, top + triangle.rows));
      top += triangle.rows;
    }
    const index_t count = reflectors(node.rows);
    const MatrixRef<T> t = scratch_matrix<T>(frame, count, count);
    const MatrixRef<T> r = allocate_matrix<T>(frame, node.children, count, width_);
    PanelQr<T>::factor(stack, t, r, keeps_);
    if (node.is_root) {
      require_finite(r);
      copy_matrix(r, frame.take<BlockHandle>().open_output<T>(frame, false));
    }
    if (!keeps_) return;
    move_upper(t, stack, false);
    if (node.children > 0)
      return copy_matrix(stack, allocate_matrix<T>(frame, node.children + 1, node.rows, width_));
    copy_matrix(stack, (in_place_ ? leaf : frame.take<BlockHandle>()).open<T>(frame));
  }

  /// Multiplies the node's Q with its seed, which for the root is the identity. The job's buffers
  /// are the seed, the reflectors and the children's seeds, as far as it has them.
  void go_down(Frame& frame) const {
    const auto& node = frame.take<NodeJob>();
    const index_t count = reflectors(node.rows);
    const auto small = [&](index_t columns) { return scratch_matrix<T>(frame, count, columns); };
    int buffer = 0;
    const MatrixRef<T> seed =
        node.is_root ? small(width_) : buffered_matrix<T>(frame, buffer++, width_);
    for (index_t j = 0; node.is_root && j < width_; ++j) {
      for (index_t i = 0; i < count; ++i) seed(i, j) = i == j ? 1 : 0;
    }
    const bool is_leaf = node.children == 0;
    const MatrixRef<T> kept = is_leaf ? frame.take<BlockHandle>().open<T>(frame)
                                      : buffered_matrix<T>(frame, buffer++, width_);
    const MatrixRef<T> v = is_leaf ? scratch_matrix<T>(frame, count, node.rows).transposed()
                                   : scratch_matrix<T>(frame, node.rows, count);
    const MatrixRef<T> t = small(count), overlaps = small(width_), scaled = small(width_);
    copy_matrix(kept.column_range(0, count), v);
    scale_matrix<T>(0, t);
    move_upper(v, t, true);
    multiply_matrices<T>(1, v.row_range(0, count).adjoint(), seed, false, overlaps);
    multiply_matrices<T>(1, t, overlaps, false, scaled);
    const MatrixRef<T> out = is_leaf ? kept : scratch_matrix<T>(frame, node.rows, width_);
    lean_gemm<T>(-1, v, scaled, false, out);
    for (index_t i = 0; i < count; ++i) {
      for (index_t j = 0; j < width_; ++j) out(i, j) += seed(i, j);
    }
    for (index_t k = 0, top = 0; k < node.children; ++k) {
      const index_t rows = frame.take<index_t>();
      copy_matrix(out.row_range(top, top + rows),
                  allocate_matrix<T>(frame, buffer++, rows, width_));
      top += rows;
    }
  }

 private:
  struct NodeJob {
    index_t rows;
    int children;
    bool is_root;
  };

  struct Stage {
    index_t rows = 0;  ///< That the node factors.
    BufferId triangle;
    BufferId reflectors;
    BufferId seed;
  };

  index_t reflectors(index_t rows) const { return std::min(rows, columns_); }
  std::size_t bytes(index_t rows) const { return rows * width_ * sizeof(T); }

  static RowTree tree_of_heights(const TallQr& problem) {
    std::vector<RowTree::Node> leaves;
    for (index_t top = 0, m = problem.a.extent(0); top < m; top += problem.leaf_height) {
      const Interval rows{top, std::min(top + problem.leaf_height, m)};
      leaves.push_back({rows, problem.a.rows(rows).first_owner()});
    }
    return RowTree(std::move(leaves));
  }

  /// Nodes go before leaves, which frees their children's triangles.
  void plan_up(PlanBuilder& plan, const TallQr& problem, const RowTree& tree, int k,
               std::vector<Stage>& stages) const {
    const RowTree::Node& node = tree[k];
    Stage& stage = stages[k];
    if (node.children == 0) stage.rows = length(node.rows);
    for (int c = 0; c < node.children; ++c)
      stage.rows += reflectors(stages[node.first_child + c].rows);
    stage.triangle = plan.buffer(bytes(reflectors(stage.rows)));
    if (keeps_ && node.children > 0) stage.reflectors = plan.buffer(bytes(stage.rows));
    plan.job(node.rank, up, urgency::critical + (node.children > 0 ? 1 : 0));
    plan.pass(NodeJob{stage.rows, node.children, k == tree.root()});
    for (int c = 0; c < node.children; ++c) plan.read(stages[node.first_child + c].triangle);
    plan.write(stage.triangle);
    if (stage.reflectors) plan.write(stage.reflectors);
    if (k == tree.root()) plan.pass(problem.r.use(plan, Access::overwrite));
    if (node.children > 0) return;
    const auto use = [&](const MatrixView& matrix, Access access) {
      plan.pass(matrix.use(plan, node.rows, matrix.all(1), access));
    };
    use(problem.a, in_place_ ? Access::update : Access::read);
    if (width_ > columns_) use(*problem.sides, Access::read);
    if (keeps_ && !in_place_) use(*problem.q, Access::overwrite);
  }

  void plan_down(PlanBuilder& plan, const MatrixView& q, const RowTree& tree, int k,
                 std::vector<Stage>& stages) const {
    const RowTree::Node& node = tree[k];
    plan.job(node.rank, down, urgency::critical)
        .pass(NodeJob{stages[k].rows, node.children, k == tree.root()});
    if (k != tree.root()) plan.read(stages[k].seed);
    if (node.children == 0)
      return void(plan.pass(q.use(plan, node.rows, q.all(1), Access::update)));
    plan.read(stages[k].reflectors);
    for (int c = 0; c < node.children; ++c) {
      Stage& child = stages[node.first_child + c];
      child.seed = plan.buffer(bytes(reflectors(child.rows)));
      plan.write(child.seed).pass(reflectors(child.rows));
    }
  }

  void require_finite(MatrixIn<T> r) const {
    for (index_t j = 0; j < columns_; ++j) {
      for (index_t i = 0; i <= j; ++i) {
        if (!is_finite(r(i, j)))
          fail("QR met a NaN or an infinity in ", column_word_, ' ', first_column_ + j);
      }
    }
  }

  index_t columns_;
  index_t width_;  ///< With the sides.
  bool keeps_;
  bool in_place_;
  index_t first_column_;
  const char* column_word_;
};

/// The matrix has columns, and at least as many rows.
template <BlasScalar T>
void factor_tall(const TallQr& problem) {
  const TallQrStep<T> step(problem);
  const MatrixView& third = problem.q ? *problem.q : problem.sides ? *problem.sides : problem.a;
  Bindings bindings = step_bindings("qr", {&problem.a, &problem.r, &third},
                                    blas_kernels([step](Frame& frame) { step.go_up(frame); },
                                                 [step](Frame& frame) { step.go_down(frame); }));
  submit(bindings, [&](PlanBuilder& plan) { step.plan(plan, problem); });
}

}  // namespace hta::detail
