#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "hta/runtime/statement.hpp"
#include "hta/sparse/sparse_plan.hpp"
#include "hta/sparse/sparse_store.hpp"
#include "hta/sparse/tile_product.hpp"

namespace hta::detail {

/// Turns a `SparsePlan` into the tasks and transfers of one statement.
template <class T>
class SparseProduct {
 public:
  /// y = matrix * x, for whole arrays that do not share storage. Returns false, having done
  /// nothing, if `y` has absent tiles or a leaf that crosses a border between rows of leaves.
  static bool submit(const std::shared_ptr<const SparseStore<T>>& matrix, const Selection& x,
                     const Selection& y) {
    const auto product = std::make_shared<const SparseProduct>(matrix, x.layout(), y.layout());
    if (!product->plan_) return false;
    const SparsePlan& plan = *product->plan_;
    Statement statement(matrix->runtime(), "sparse product",
                        mix(mix(matrix->id(), x.hash()), y.hash()));
    statement.keep(product);
    Exchange exchange(statement);
    for (const auto& need : plan.needs()) exchange.bring(x, region_of(need.columns), need.rank);
    // A solver writes x before it multiplies again, so replicas would only leave records behind.
    exchange.commit(/*keep_replicas=*/false);
    statement.wrote(y);
    for (const Row& row : plan.rows()) product->submit_row(statement, row, x, y);
    return true;
  }

  SparseProduct(std::shared_ptr<const SparseStore<T>> matrix, const Layout& x, const Layout& y)
      : matrix_(std::move(matrix)), plan_(matrix_->plan(x, y)) {}

 private:
  using Row = SparsePlan::Row;

  static T* scratch(Frame& frame, const Interval& rows) {
    return reinterpret_cast<T*>(frame.scratch(length_of(rows) * sizeof(T)));
  }

  static void add(const T* term, index_t count, T* sum) {
    for (index_t i = 0; i < count; ++i) sum[i] += term[i];
  }

  void submit_row(Statement& statement, const Row& row, const Selection& x,
                  const Selection& y) const {
    const std::vector<PacketRef> packets = submit_partials(statement, row, x);
    std::vector<PacketRef> own;
    for (std::size_t k = 0; k < packets.size(); ++k) {
      const int to = row.parcels[k].peer;
      to == statement.rank() ? own.push_back(packets[k]) : statement.send(packets[k], to);
    }
    if (row.direct > 0) submit_direct(statement, row, x, y);
    auto next_own = own.begin();
    for (const SparsePlan::Total& total : row.totals) {
      std::vector<PacketRef> parcels;
      for (const SparsePlan::Parcel& parcel : total.parcels) {
        parcels.push_back(parcel.peer == statement.rank()
                              ? *next_own++
                              : statement.receive(parcel.peer, parcel.length * sizeof(T)));
      }
      if (row.direct == 0 || !parcels.empty()) {
        submit_total(statement, total, parcels, /*from_zero=*/row.direct == 0, y);
      }
    }
  }

  /// Operand k of the task is the piece of x for leaf `first + k`.
  void read_pieces(TaskBuilder& task, index_t first, index_t count, const Selection& x) const {
    for (index_t k = 0; k < count; ++k)
      task.add(x, region_of(plan_->piece(first + k)), Access::read);
  }

  void submit_direct(Statement& statement, const Row& row, const Selection& x,
                     const Selection& y) const {
    TaskBuilder task = statement.task();
    read_pieces(task, row.first, row.direct, x);
    const int out = task.add(y, region_of(row.rows), Access::overwrite);
    // The thread that elementwise statements give this leaf of y.
    const std::vector<Row>& rows = plan_->rows();
    task.task().lane =
        static_cast<int>((&row - rows.data()) * statement.runtime().threads() / std::ssize(rows));
    task.submit([this, &row, out](Frame& frame) {
      T* const sum = frame.output(out, Fit::tile, -1, false).as<T>();
      multiply(frame, 0, row.first, row.direct, row.rows, sum);
    });
  }

  static std::vector<Packet*> use(TaskBuilder& task, const std::vector<PacketRef>& packets,
                                  Access access) {
    std::vector<Packet*> used;
    for (const PacketRef& packet : packets) {
      task.use(packet, access);
      used.push_back(packet.get());
    }
    return used;
  }

  /// Returns a packet for each of the row's parcels. Other ranks wait for them, so they come first.
  std::vector<PacketRef> submit_partials(Statement& statement, const Row& row,
                                         const Selection& x) const {
    std::vector<PacketRef> packets;
    if (row.kept.empty()) return packets;
    for (const SparsePlan::Parcel& parcel : row.parcels) {
      packets.push_back(make_packet(parcel.length * sizeof(T)));
      statement.charge(parcel.length * sizeof(T));
    }
    index_t count = 0;
    for (const PartialSum& partial : row.kept) count += partial.count;
    TaskBuilder task = statement.task(1);
    read_pieces(task, row.first + row.direct, count, x);
    task.submit([this, &row, out = use(task, packets, Access::overwrite)](Frame& frame) {
      fill_parcels(frame, row, out);
    });
    return packets;
  }

  void fill_parcels(Frame& frame, const Row& row, const std::vector<Packet*>& packets) const {
    std::vector<T*> ends;
    for (std::size_t k = 0; k < packets.size(); ++k) {
      frame.allocate(*packets[k], row.parcels[k].length * sizeof(T));
      ends.push_back(packets[k]->as<T>());
    }
    T* const sum = scratch(frame, row.rows);
    index_t done = 0;
    for (const PartialSum& partial : row.kept) {
      multiply(frame, done, row.first + row.direct + done, partial.count, partial.rows, sum);
      done += partial.count;
      for (std::size_t k = 0; k < ends.size(); ++k) {
        const Interval part = common_part(partial.rows, row.parcels[k].rows);
        if (length_of(part) == 0) continue;
        ends[k] = std::copy_n(sum + (part.begin - partial.rows.begin), length_of(part), ends[k]);
      }
    }
  }

  static void submit_total(Statement& statement, const SparsePlan::Total& total,
                           const std::vector<PacketRef>& parcels, bool from_zero,
                           const Selection& y) {
    TaskBuilder task = statement.task(1);
    task.add(y, region_of(total.rows), from_zero ? Access::overwrite : Access::update);
    task.submit([&total, from_zero, in = use(task, parcels, Access::read)](Frame& frame) {
      T* const sum = frame.output(0, Fit::tile, -1, !from_zero).template as<T>();
      if (from_zero) std::fill_n(sum, length_of(total.rows), T{});
      for (const SparsePlan::Term& term : total.terms) {
        add(in[term.parcel]->template as<const T>() + term.offset, length_of(term.rows),
            sum + (term.rows.begin - total.rows.begin));
      }
    });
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
