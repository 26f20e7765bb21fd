#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "hta/linalg/factor_block.hpp"
#include "hta/linalg/gemv.hpp"
#include "hta/linalg/summa.hpp"

// Products whose C is much smaller than A. A stays, its owners multiply, and only B and the
// products move.

namespace hta::detail {

/// Sets its last argument to a product of the other two.
template <class T>
using ThinKernel = void (*)(MatrixRef<const T>, MatrixRef<const T>, MatrixRef<T>);

/// One step, for one strip of the summed axis.
class ThinStep {
 public:
  enum Kernel { pack, multiply, add };

  [[gnu::noinline]] ThinStep(PlanBuilder& plan, const Summa& summa, const Strip& depth,
                             std::size_t most_charge)
      : plan_(plan), summa_(summa), depth_(depth), most_charge_(most_charge) {
    plan.writes(summa.target().view());
    if (!summa.factor(0).has_absent_tiles())
      workers_ = summa.factor(0).whole_line(1, depth.tiles[0]);
    if (!workers_.empty()) return;
    for (const Strip& row : summa.strips(0)) {
      if (summa.factor_present(0, row, depth)) workers_.add(summa.factor_owner(0, row, depth));
    }
  }

  /// Each block of A gives one term, which goes to the owner of C's block.
  [[gnu::noinline]] void add_terms() {
    const Strips rows = summa_.own_strips(0);
    for (const Strip& column : summa_.strips(1)) {
      if (!summa_.factor_present(1, column, depth_)) continue;
      const FactorBlock x = share(column, summa_.read_by_few(1));
      for (const Strip& row : rows) {
        const int worker = summa_.factor_owner(0, row, depth_);
        if (worker != plan_.rank() && summa_.owner(row, column) != plan_.rank()) continue;
        if (!summa_.factor_present(0, row, depth_)) continue;
        const BufferId term = plan_.buffer(bytes(row, column), worker);
        plan_.charge(bytes(row, column));
        multiply_into(term, Access::overwrite, row, x);
        add_to_target(term, row, column);
      }
    }
  }

  /// Adds the products to a running sum for each block of C, which goes to each rank that adds to
  /// it. The sums are the bindings' buffers, and `holders` their ranks, or -1 before the first
  /// term. With `ends_run`, they are then added to C.
  [[gnu::noinline]] void continue_sums(std::vector<int>& holders, bool ends_run) {
    int k = 0;
    for (const Strip& column : summa_.strips(1)) {
      const FactorBlock x =
          summa_.factor_present(1, column, depth_) ? share(column, true) : FactorBlock{};
      for (const Strip& row : summa_.strips(0)) {
        const BufferId sum = plan_.bound(k, holders[k], bytes(row, column));
        int& holder = holders[k++];
        const auto move_to = [&](int rank) {
          if (rank != holder && (rank == plan_.rank() || holder == plan_.rank()))
            plan_.charge(bytes(row, column));
          holder = rank;
        };
        if (summa_.contributes(row, column, depth_)) {
          multiply_into(sum, holder < 0 ? Access::overwrite : Access::update, row, x);
          move_to(summa_.factor_owner(0, row, depth_));
        }
        if (!ends_run || holder < 0) continue;
        add_to_target(sum, row, column);
        move_to(summa_.owner(row, column));
        holder = -1;
      }
    }
  }

  template <class T>
  static Bindings bindings(const Summa& summa, T alpha, ThinKernel<T> kernel) {
    const auto multiply_block = [kernel](Frame& frame) {
      const auto& job = frame.take<Term>();
      // A term or a sum that is still zero has an empty buffer.
      if (job.a.is_zero(frame) || job.x.is_zero(frame)) return;
      const auto block = job.a.open<const T>(frame);
      const index_t size = block.rows * job.width;
      Buffer& out = frame.buffer(0);
      const bool adds = job.adds && out.size > 0;
      T* term = reinterpret_cast<T*>(adds ? frame.scratch(size * sizeof(T))
                                          : frame.allocate(out, size * sizeof(T)));
      kernel(block,
             MatrixRef<const T>::by_columns(job.x.open<T, 1>(frame), block.columns, job.width),
             MatrixRef<T>::by_columns(term, block.rows, job.width));
      T* sum = out.as<T>();
      for (index_t k = 0; adds && k < size; ++k) sum[k] += term[k];
    };
    const auto add_block = [alpha](Frame& frame) {
      if (frame.buffer(0).size == 0) return;
      const auto block = frame.take<BlockHandle>().open<T>(frame);
      const T* term = frame.buffer(0).as<T>();
      for (index_t j = 0; j < block.columns; ++j) {
        for (index_t i = 0; i < block.rows; ++i) block(i, j) += alpha * *term++;
      }
    };
    return step_bindings("matmul", {&summa.target(), &summa.factor(0), &summa.factor(1)},
                         blas_kernels(pack_block<T, 1>, multiply_block, add_block));
  }

 private:
  struct Term {
    BlockHandle a;
    SliverHandle x;
    index_t width;
    bool adds;
  };

  std::size_t bytes(const Strip& row, const Strip& column) const {
    return length(row) * length(column) * summa_.target().view().array()->element();
  }

  /// Gives the owners of A's blocks a block of B. If it `may_stay` and only its owner needs it, it
  /// is not copied.
  FactorBlock share(const Strip& column, bool may_stay) const {
    const int owner = summa_.factor_owner(1, column, depth_);
    FactorBlock x{&summa_.factor(1), &column};
    if (!may_stay || !workers_.is_only(owner))
      x.share(plan_, depth_, pack, owner, workers_, urgency::feeding);
    if (x.buffer) plan_.charge(std::min(x.bytes(depth_), most_charge_));
    return x;
  }

  void multiply_into(BufferId sum, Access access, const Strip& row, const FactorBlock& x) const {
    if (!plan_.job(summa_.factor_owner(0, row, depth_), multiply, urgency::bulk)
             .use(sum, access)
             .is_local())
      return;
    plan_.pass(Term{summa_.factor(0).use(plan_, row, depth_, Access::read), x.use(plan_, depth_),
                    length(*x.strip), access == Access::update});
  }

  void add_to_target(BufferId sum, const Strip& row, const Strip& column) const {
    if (!plan_.job(summa_.owner(row, column), add, urgency::feeding).read(sum).is_local()) return;
    plan_.pass(summa_.target().use(plan_, row, column, Access::update));
  }

  PlanBuilder& plan_;
  const Summa& summa_;
  const Strip& depth_;
  std::size_t most_charge_;
  RankGroup workers_;
};

/// All steps for a C of few columns.
template <class T>
void thin_product(const Summa& summa, T alpha, ThinKernel<T> kernel = thin_gemm<T>) {
  Bindings bindings = ThinStep::bindings(summa, alpha, kernel);
  for (const Strip& depth : summa.depths()) {
    submit(bindings, [&](PlanBuilder& plan) {
      ThinStep(plan, summa, depth, most_panel_charge(summa.target())).add_terms();
    });
  }
}

/// All steps for a C that is small beside the summed axis, as in transpose(X) X of a tall X. Terms
/// wait for those before them, so a term for each strip could take as much memory as A. Instead a
/// run of strips makes one term. Runs are independent and their ends follow from the leaves alone.
template <class T>
void long_product(const Summa& summa, T alpha) {
  const index_t summed = summa.depths().back().end;
  const index_t breadth = std::max(summa.target().extent(0), summa.target().extent(1));
  // Then all the terms are the same small part of the factors as one run is of the work.
  const auto run = static_cast<index_t>(std::sqrt(static_cast<double>(summed * breadth)));
  Bindings bindings = ThinStep::bindings<T>(summa, alpha, thin_gemm<T>);
  std::vector<int> holders(summa.strips(0).size() * summa.strips(1).size(), -1);
  for (const Strip& depth : summa.depths()) {
    const bool ends_run = depth.end == summed || depth.end / run > depth.begin / run;
    bindings.buffers.resize(holders.size());
    submit(bindings, [&](PlanBuilder& plan) {
      ThinStep(plan, summa, depth, most_panel_charge(summa.target()))
          .continue_sums(holders, ends_run);
    });
    if (ends_run) bindings.buffers.clear();
  }
}

}  // namespace hta::detail
