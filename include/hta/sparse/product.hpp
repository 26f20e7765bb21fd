#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "hta/plan/buffer_flow.hpp"
#include "hta/plan/builder.hpp"
#include "hta/runtime/bindings.hpp"
#include "hta/runtime/statement.hpp"
#include "hta/sparse/sparse_plan.hpp"
#include "hta/sparse/sparse_store.hpp"
#include "hta/sparse/tile_product.hpp"

namespace hta::detail {

/// Turns a `SparsePlan` into the jobs of one statement. Each is passed the number of its row.
class SparseJobs {
 public:
  enum Kernel { direct, partials, total };

  SparseJobs(PlanBuilder& plan, const SparsePlan& pattern, const Selection& x, const Selection& y)
      : plan_(plan), pattern_(pattern), x_(x), y_(y) {}

  [[gnu::noinline]] void run() const {
    // A solver writes x before it multiplies again, so replicas would only leave records behind.
    plan_.plan().keeps_replicas = false;
    for (const SparseNeed& need : pattern_.needs())
      plan_.fetch(x_, box_of(need.columns), need.rank);
    plan_.writes(y_);
    for (std::size_t number = 0; number < pattern_.rows().size(); ++number) add_row(number);
    plan_.relay(x_, pattern_.workers(), [&](const Transfer& box, int reader) {
      return pattern_.readers(reader, box.box.begin[0]);
    });
  }

 private:
  void add_row(std::size_t number) const {
    const SparsePlan::Row& row = pattern_.rows()[number];
    const std::vector<BufferId> own = add_partials(number);
    if (row.direct > 0) {
      plan_.job(plan_.rank(), direct).pass(number);
      read_pieces(row.first, row.direct);
      // The thread that elementwise statements give this leaf of y.
      plan_.use(y_, box_of(row.rows), Access::overwrite)
          .local_job()
          .set_turn(number, pattern_.rows().size());
    }
    auto next_own = own.begin();
    for (std::size_t k = 0; k < row.totals.size(); ++k) {
      if (row.direct > 0 && row.totals[k].partials.empty()) continue;
      plan_.job(plan_.rank(), total, 1).pass(number).pass(k);
      for (const SparsePlan::Partials& each : row.totals[k].partials) {
        plan_.read(each.peer == plan_.rank() ? *next_own++ : plan_.buffer(bytes(each), each.peer));
      }
      plan_.use(y_, box_of(row.totals[k].rows),
                row.direct == 0 ? Access::overwrite : Access::update);
    }
  }

  /// Returns those that stay on this rank. Other ranks wait for the rest, so the job goes first.
  std::vector<BufferId> add_partials(std::size_t number) const {
    const SparsePlan::Row& row = pattern_.rows()[number];
    std::vector<BufferId> buffers;
    if (row.kept.empty()) return buffers;
    plan_.job(plan_.rank(), partials, 1).pass(number);
    for (const SparsePlan::Partials& each : row.partials) {
      plan_.write(buffers.emplace_back(plan_.buffer(bytes(each))));
      plan_.charge(bytes(each));
    }
    index_t count = 0;
    for (const PartialSum& partial : row.kept) count += partial.count;
    read_pieces(row.first + row.direct, count);
    std::vector<BufferId> own;
    for (std::size_t k = 0; k < buffers.size(); ++k) {
      const int owner = row.partials[k].peer;
      owner == plan_.rank() ? own.push_back(buffers[k])
                            : void(plan_.job(owner, total).read(buffers[k]));
    }
    return own;
  }

  /// Operand k of the job is the piece of x for leaf `first + k`.
  void read_pieces(index_t first, index_t count) const {
    for (index_t k = 0; k < count; ++k)
      plan_.use(x_, box_of(pattern_.piece(first + k)), Access::read);
  }

  std::size_t bytes(const SparsePlan::Partials& each) const {
    return each.length * y_.array()->element();
  }

  PlanBuilder& plan_;
  const SparsePlan& pattern_;
  const Selection& x_;
  const Selection& y_;
};

/// The kernels of those jobs.
template <class T>
class SparseProduct final : public Kernels {
 public:
  /// y = matrix * x, for whole arrays that do not share storage. Returns false, having done
  /// nothing, if `y` has absent tiles or a leaf that crosses a border between rows of leaves.
  static bool submit(const std::shared_ptr<const SparseStore<T>>& matrix, const Selection& x,
                     const Selection& y) {
    const std::shared_ptr<const SparsePlan> pattern = matrix->plan(x.layout(), y.layout());
    if (!pattern) return false;
    Bindings bindings{matrix->runtime(), "sparse product",
                      mix(mix(matrix->id(), signature_of(x)), signature_of(y)),
                      share_kernels(new SparseProduct(matrix, pattern))};
    bindings.add(x);
    bindings.add(y);
    PlanKey key = PlanKey("sparse product").add(matrix->id()).add(x.form()).add(y.form());
    detail::submit(
        bindings, [&](PlanBuilder& plan) { SparseJobs(plan, *pattern, x, y).run(); }, &key);
    return true;
  }

  void run(int kernel, Frame& frame) const override {
    const Row& row = plan_->rows()[frame.take<std::size_t>()];
    if (kernel == SparseJobs::partials) return fill_partials(frame, row);
    if (kernel == SparseJobs::total)
      return add_up(frame, row.totals[frame.take<std::size_t>()], row.direct == 0);
    T* const sum = frame.output(static_cast<int>(row.direct), Fit::tile, -1, false).as<T>();
    multiply(frame, 0, row.first, row.direct, row.rows, sum);
  }

 private:
  using Row = SparsePlan::Row;

  SparseProduct(std::shared_ptr<const SparseStore<T>> matrix,
                std::shared_ptr<const SparsePlan> pattern)
      : matrix_(std::move(matrix)), plan_(std::move(pattern)) {}

  static T* scratch(Frame& frame, const Interval& rows) {
    return reinterpret_cast<T*>(frame.scratch(length_of(rows) * sizeof(T)));
  }

  static void add(const T* term, index_t count, T* sum) {
    for (index_t i = 0; i < count; ++i) sum[i] += term[i];
  }

  void fill_partials(Frame& frame, const Row& row) const {
    std::vector<T*> ends;
    for (int k = 0; k < std::ssize(row.partials); ++k) {
      ends.push_back(reinterpret_cast<T*>(
          frame.allocate(frame.buffer(k), row.partials[k].length * sizeof(T))));
    }
    T* const sum = scratch(frame, row.rows);
    index_t done = 0;
    for (const PartialSum& partial : row.kept) {
      multiply(frame, done, row.first + row.direct + done, partial.count, partial.rows, sum);
      done += partial.count;
      for (std::size_t k = 0; k < ends.size(); ++k) {
        const Interval part = common_part(partial.rows, row.partials[k].rows);
        if (length_of(part) == 0) continue;
        ends[k] = std::copy_n(sum + (part.begin - partial.rows.begin), length_of(part), ends[k]);
      }
    }
  }

  static void add_up(Frame& frame, const SparsePlan::Total& total, bool from_zero) {
    T* const sum = frame.output(0, Fit::tile, -1, !from_zero).as<T>();
    if (from_zero) std::fill_n(sum, length_of(total.rows), T{});
    for (const SparsePlan::Term& term : total.terms) {
      add(frame.buffer(static_cast<int>(term.from)).as<const T>() + term.offset,
          length_of(term.rows), sum + (term.rows.begin - total.rows.begin));
    }
  }

  /// Sets `sum`, which spans `rows`, to the products of `count` leaves from `first` on, added in
  /// order. Their pieces of x are the operands from `operand` on.
  void multiply(Frame& frame, index_t operand, index_t first, index_t count, const Interval& rows,
                T* sum) const {
    std::fill_n(sum, length_of(rows), T{});
    T* apart = nullptr;
    for (index_t k = 0; k < count; ++k) {
      const SparseLeaf<T>& leaf = matrix_->leaves()[first + k];
      const Strided piece = frame.tile(static_cast<int>(operand + k));
      const T* const x = piece.as<T>() + (leaf.bounds(1).begin - plan_->piece(first + k).begin);
      T* const y = sum + (leaf.bounds(0).begin - rows.begin);
      // A tile that adds to each element once rounds as if its product had started from zero.
      if (k == 0 || leaf.tile.one_panel_wide()) {
        add_tile_product(leaf.tile, x, y);
        continue;
      }
      if (!apart) apart = scratch(frame, rows);
      std::fill_n(apart, length_of(leaf.bounds(0)), T{});
      add_tile_product(leaf.tile, x, apart);
      add(apart, length_of(leaf.bounds(0)), y);
    }
  }

  std::shared_ptr<const SparseStore<T>> matrix_;
  std::shared_ptr<const SparsePlan> plan_;
};

}  // namespace hta::detail
