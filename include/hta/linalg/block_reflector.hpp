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

/// W = T Y^H C. Each leaf of Y is packed once and goes to the ranks in its row. Each leaf of C
/// gives a term, and the owner of its column's top adds them in order.
template <class T>
struct Overlaps {
  enum Kernel { pack, multiply, add };
  using Gemm = DefaultKernel<T>;

  static void pack_leaf(Frame& frame) {
    const auto y = frame.take<BlockHandle>().open<const T>(frame);
    T* packed = allocate_matrix<T>(frame, 0, y.rows, y.columns).data;
    for (index_t p = 0; p < y.rows; p += max_depth) {
      pack_slivers<Gemm::width>(y.row_range(p, std::min(p + max_depth, y.rows)).adjoint(),
                                packed + p * y.columns);
    }
  }

  /// The term is stored by rows.
  static void multiply_leaf(Frame& frame) {
    const auto c = frame.take<BlockHandle>().open<const T>(frame);
    const MatrixRef<T> y = buffered_matrix<T>(frame, 1, c.rows);
    const MatrixRef<T> term = allocate_matrix<T>(frame, 0, c.columns, y.rows);
    T* packed = scratch_matrix<T>(frame, max_depth, c.columns).data;
    for (index_t p = 0; p < c.rows; p += max_depth) {
      const index_t end = std::min(p + max_depth, c.rows);
      pack_slivers<Gemm::height>(c.row_range(p, end).transposed(), packed);
      Gemm::multiply(1, packed, y.data + p * y.rows, end - p, p == 0, term);
    }
  }

  static void add_terms(Frame& frame) {
    const int terms = frame.take<int>();
    const auto t = frame.take<BlockHandle>().open<const T>(frame);
    const auto w = frame.take<BlockHandle>().open<T>(frame);
    std::vector<T> sum(w.rows * w.columns);
    for (int k = 0; k < terms; ++k) {
      const T* term = frame.buffer(k).as<T>();
      for (std::size_t x = 0; x < sum.size(); ++x) sum[x] += term[x];
    }
    lean_gemm<T>(1, t, MatrixRef<T>::by_rows(sum.data(), w.rows, w.columns), false, w);
  }

  static void plan(PlanBuilder& plan, const MatrixView& w, const MatrixView& t, const MatrixView& y,
                   const MatrixView& c) {
    const int me = plan.rank();
    const Strips rows = common_strips({c.leaves(0), y.leaves(0)});
    const List<Part> columns = c.leaves(1);
    std::vector<BufferId> packed(rows.size());
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const int owner = y.owner(rows[k].tiles[1], y.first_tile(1));
      if (owner != me && !c.may_own(0, rows[k].tiles[0])) continue;
      RankGroup readers;
      for (const Part& column : columns) readers.add(c.owner(rows[k].tiles[0], column.tile));
      packed[k] = plan.buffer(length(rows[k]) * y.extent(1) * sizeof(T), owner);
      if (owner == me)
        plan.job(me, pack, urgency::critical)
            .write(packed[k])
            .pass(y.use(plan, rows[k], y.all(1), Access::read));
      plan.share(packed[k], readers);
    }
    for (const Part& column : columns) {
      const Interval span{column.begin, column.end};
      const int adder = c.owner(rows[0].tiles[0], column.tile);
      const int priority = column.begin == 0 ? urgency::critical : urgency::bulk;
      std::vector<BufferId> terms;
      for (std::size_t k = 0; c.may_own(1, column.tile) && k < rows.size(); ++k) {
        const int worker = c.owner(rows[k].tiles[0], column.tile);
        if (worker != me && adder != me) continue;
        terms.push_back(plan.buffer(w.extent(0) * length(span) * sizeof(T)));
        if (plan.job(worker, multiply, priority).write(terms.back()).is_local())
          plan.read(packed[k]).pass(c.use(plan, rows[k], span, Access::read));
      }
      plan.job(adder, add, std::max(priority, urgency::feeding))
          .pass(static_cast<int>(terms.size()));
      for (const BufferId term : terms) plan.read(term);
      plan.pass(t.use(plan, Access::read)).pass(w.use(plan, w.all(0), span, Access::overwrite));
    }
    plan.writes(w.view());
  }
};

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
  using Step = Overlaps<T>;
  Bindings bindings = step_bindings(
      "qr", {&w, &t, &y, &c}, blas_kernels(Step::pack_leaf, Step::multiply_leaf, Step::add_terms));
  submit(bindings, [&](PlanBuilder& plan) { Step::plan(plan, w, t, y, c); });
  accumulate_product<T>(c, -1, y, w, {.lookahead = columns[0].end});
}

}  // namespace hta::detail
