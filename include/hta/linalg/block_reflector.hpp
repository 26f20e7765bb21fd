#pragma once

#include <vector>

#include "hta/linalg/arguments.hpp"
#include "hta/linalg/geqrt.hpp"
#include "hta/linalg/substitution.hpp"

// A panel's Q as one reflector I - Y T Y^H, which other columns then meet in two products. The tree
// itself would move a row of leaves at each of its nodes.

namespace hta::detail {

/// Overwrites the top block of an orthonormal Q with that of Y, where Q - S = Y U for the signs S
/// that keep U's diagonal from zero (Ballard and others, IPDPS 2014). The reflector's first columns
/// are then Q S, so r becomes S r.
template <class T>
void find_reflector(MatrixRef<T> top, MatrixRef<T> u, MatrixRef<T> t, MatrixRef<T> r) {
  const index_t n = top.rows;
  std::vector<RealPart<T>> signs(n);
  for (index_t j = 0; j < n; ++j) {
    signs[j] = std::real(top(j, j)) < 0 ? 1 : -1;
    top(j, j) -= signs[j];
    for (index_t i = j + 1; i < n; ++i) {
      const T factor = top(i, j) /= top(j, j);
      for (index_t c = j + 1; c < n; ++c) top(i, c) -= factor * top(j, c);
    }
  }
  scale_matrix<T>(0, u);
  move_upper(top, u, true);
  for (index_t i = 0; i < n; ++i) {
    for (index_t j = 0; j < n; ++j) {
      t(i, j) = -signs[j] * u(i, j);
      if (j >= i) r(i, j) *= signs[i];
    }
  }
  trsm<T>(top.adjoint().transposed(), {.lower = true, .unit = true}, t.transposed());
}

/// Turns a panel of orthonormal columns into Y. Its top block, `u` and `t` each lie in one leaf.
template <class T>
void make_block_reflector(const MatrixView& panel, const MatrixView& u, const MatrixView& t,
                          const MatrixView& r) {
  const MatrixView top = panel.rows(panel.all(1));
  Bindings bindings =
      step_bindings("qr", {&top, &u, &t, &r}, blas_kernels([](Frame& frame) {
                      MatrixRef<T> blocks[4];
                      for (int k = 0; k < 4; ++k)
                        blocks[k] = frame.take<BlockHandle>().open_output<T>(frame, k % 3 == 0);
                      find_reflector(blocks[0], blocks[1], blocks[2], blocks[3]);
                    }));
  submit(bindings, [&](PlanBuilder& plan) {
    plan.job(top.first_owner(), 0, urgency::critical);
    for (const MatrixView* block : {&top, &u, &t, &r}) {
      plan.pass(
          block->use(plan, block == &top || block == &r ? Access::update : Access::overwrite));
      plan.writes(block->view());
    }
  });
  solve_triangular<T>(u.transposed(), {.lower = true},
                      panel.rows({top.extent(0), panel.extent(0)}).transposed());
}

/// W = T Y^H C. Each leaf of C gives a term, and the owner of its column of W adds them in order.
[[gnu::noinline]] inline void plan_overlaps(PlanBuilder& plan, const MatrixView& w,
                                            const MatrixView& t, const MatrixView& y,
                                            const MatrixView& c) {
  const int me = plan.rank();
  const index_t y_column = y.first_tile(1);
  const Strips rows = common_strips({c.leaves(0), y.leaves(0)});
  for (const Part& leaf : c.leaves(1)) {
    const Interval columns{leaf.begin, leaf.end};
    const int adder = c.owner(c.first_tile(0), leaf.tile);
    const int priority = leaf.begin == 0 ? urgency::critical : urgency::feeding;
    std::vector<BufferId> terms;
    for (std::size_t k = 0; k < rows.size() && (c.may_own(1, leaf.tile) || y.may_own(1, y_column));
         ++k) {
      const int worker = c.owner(rows[k].tiles[0], leaf.tile);
      if (worker != me && adder != me && y.owner(rows[k].tiles[1], y_column) != me) continue;
      terms.push_back(plan.buffer(w.extent(0) * length(columns) * c.view().array()->element()));
      plan.job(worker, 0, priority).write(terms.back());
      plan.pass(y.use(plan, rows[k], y.all(1), Access::read));
      plan.pass(c.use(plan, rows[k], columns, Access::read));
    }
    plan.job(adder, 1, priority).pass(static_cast<int>(terms.size()));
    for (const BufferId term : terms) plan.read(term);
    plan.pass(t.use(plan, Access::read)).pass(w.use(plan, w.all(0), columns, Access::overwrite));
  }
  plan.writes(w.view());
}

/// C -= Y T Y^H C. Pass the adjoint of T for the reflector's adjoint.
template <class T>
void apply_block_reflector(const MatrixView& y, const MatrixView& t, const MatrixView& c) {
  if (c.empty()) return;
  const List<Part> columns = c.leaves(1);
  const index_t top = c.first_tile(0);
  const OwnerRule above{.map = [&](const Point& tile, int) -> index_t {
    return c.owner(top, columns[tile[1]].tile);
  }};
  const MatrixView w(
      allocate<T>(c.runtime(),
                  make_layout({axis_by_size(y.extent(1), y.extent(1)), axis_of(columns)},
                              c.runtime().ranks(), {above, row_major, {}, {}}),
                  false));
  const auto multiply = [](Frame& frame) {
    const auto left = frame.take<BlockHandle>().open<const T>(frame);
    const auto right = frame.take<BlockHandle>().open<const T>(frame);
    lean_gemm<T>(1, left.adjoint(), right, false,
                 allocate_matrix<T>(frame, 0, right.columns, left.columns).transposed());
  };
  const auto add = [](Frame& frame) {
    const int terms = frame.take<int>();
    const auto factor = frame.take<BlockHandle>().open<const T>(frame);
    const auto out = frame.take<BlockHandle>().open<T>(frame);
    std::vector<T> sum(out.rows * out.columns);
    for (int k = 0; k < terms; ++k) {
      const T* term = frame.buffer(k).as<T>();
      for (std::size_t x = 0; x < sum.size(); ++x) sum[x] += term[x];
    }
    lean_gemm<T>(1, factor, MatrixRef<T>::by_rows(sum.data(), out.rows, out.columns), false, out);
  };
  Bindings bindings = step_bindings("qr", {&w, &t, &y, &c}, blas_kernels(multiply, add));
  submit(bindings, [&](PlanBuilder& plan) { plan_overlaps(plan, w, t, y, c); });
  accumulate_product<T>(c, -1, y, w, {.lookahead = columns[0].end});
}

}  // namespace hta::detail
