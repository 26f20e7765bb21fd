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
  /// y = matrix * x, for whole arrays that do not share storage. y has the leaves of the matrix's
  /// rows, and no absent tile.
  static void submit(const std::shared_ptr<const SparseStore<T>>& matrix, const Selection& x,
                     const Selection& y) {
    const auto product = std::make_shared<const SparseProduct>(matrix, x.layout(), y.layout());
    const SparsePlan& plan = *product->plan_;
    Statement statement(matrix->runtime(), "sparse product",
                        mix(mix(matrix->id(), x.hash()), y.hash()));
    statement.keep(product);
    Exchange exchange(statement);
    for (const auto& need : plan.needs()) exchange.bring(x, region(need.columns), need.rank);
    exchange.commit();
    statement.wrote(y);
    for (const Row& row : plan.rows()) product->submit_row(statement, row, x, y);
  }

  SparseProduct(std::shared_ptr<const SparseStore<T>> matrix, const Layout& x, const Layout& y)
      : matrix_(std::move(matrix)), plan_(matrix_->plan(x, y)) {}

 private:
  using Row = SparsePlan::Row;
  using Partial = SparsePlan::Partial;

  static Region region(const Interval& part) { return to_region(Box<1>{{part.begin}, {part.end}}); }
  static index_t length(const Interval& part) { return part.end - part.begin; }

  static void add(const T* term, index_t count, T* sum) {
    for (index_t i = 0; i < count; ++i) sum[i] += term[i];
  }

  void submit_row(Statement& statement, const Row& row, const Selection& x,
                  const Selection& y) const {
    const PacketRef kept = row.kept.empty() ? nullptr : submit_partials(statement, row, x);
    if (row.owner != statement.rank()) return statement.send(kept, row.owner);
    submit_direct(statement, row, x, y);
    std::vector<PacketRef> buffers;
    for (const int source : row.sources) {
      buffers.push_back(source == statement.rank() ? kept : statement.receive(source));
    }
    if (!buffers.empty()) submit_total(statement, row, buffers, y);
  }

  /// Operand k of the task is the piece of x for leaf `first + k`.
  void read_pieces(TaskBuilder& task, index_t first, index_t count, const Selection& x) const {
    for (index_t k = 0; k < count; ++k) task.add(x, region(plan_->piece(first + k)), Access::read);
  }

  void submit_direct(Statement& statement, const Row& row, const Selection& x,
                     const Selection& y) const {
    TaskBuilder task = statement.task();
    read_pieces(task, row.first, row.direct, x);
    const int out = task.add(y, region(row.rows), Access::overwrite);
    // The thread that elementwise statements give this leaf of y.
    const std::vector<Row>& rows = plan_->rows();
    task.task().lane =
        static_cast<int>((&row - rows.data()) * statement.runtime().threads() / std::ssize(rows));
    task.submit([this, &row, out](Frame& frame) {
      T* const sum = frame.output(out, Fit::tile, -1, false).as<T>();
      multiply(frame, 0, row.first, {row.rows, row.direct}, sum);
    });
  }

  /// These run first, since another rank may be waiting for them.
  PacketRef submit_partials(Statement& statement, const Row& row, const Selection& x) const {
    const index_t first = row.first + row.direct;
    const std::size_t bytes = (row.kept.back().offset + length(row.kept.back().rows)) * sizeof(T);
    index_t count = 0;
    for (const Partial& partial : row.kept) count += partial.count;
    PacketRef packet = make_packet();
    statement.charge(bytes);
    TaskBuilder task = statement.task(row.owner == statement.rank() ? 0 : 1);
    read_pieces(task, first, count, x);
    task.write(packet).submit([this, &row, first, bytes, out = packet.get()](Frame& frame) {
      frame.allocate(*out, bytes);
      index_t done = 0;
      for (const Partial& partial : row.kept) {
        multiply(frame, done, first + done, partial, out->as<T>() + partial.offset);
        done += partial.count;
      }
    });
    return packet;
  }

  static void submit_total(Statement& statement, const Row& row,
                           const std::vector<PacketRef>& buffers, const Selection& y) {
    TaskBuilder task = statement.task(1);
    task.add(y, region(row.rows), Access::update);
    std::vector<const Packet*> packets;
    for (const PacketRef& buffer : buffers) {
      task.read(buffer);
      packets.push_back(buffer.get());
    }
    task.submit([&row, packets = std::move(packets)](Frame& frame) {
      T* const sum = frame.output(0).as<T>();
      for (const Partial& term : row.terms) {
        add(packets[term.buffer]->as<const T>() + term.offset, length(term.rows),
            sum + (term.rows.begin - row.rows.begin));
      }
    });
  }

  /// Sets `sum` to the products of `partial.count` leaves from `first` on, added in order.
  void multiply(Frame& frame, index_t operand, index_t first, const Partial& partial,
                T* sum) const {
    std::fill_n(sum, length(partial.rows), T{});
    T* apart = nullptr;
    for (index_t k = 0; k < partial.count; ++k) {
      const SparseLeaf<T>& leaf = matrix_->leaves()[first + k];
      const Strided piece = frame.tile(static_cast<int>(operand + k));
      const T* const x = piece.as<T>() + (leaf.bounds(1).begin - plan_->piece(first + k).begin);
      T* const y = sum + (leaf.bounds(0).begin - partial.rows.begin);
      // A tile that adds to each element once rounds as if its product had started from zero.
      if (k == 0 || leaf.tile.one_panel_wide()) {
        add_tile_product(leaf.tile, x, y);
        continue;
      }
      if (!apart) apart = reinterpret_cast<T*>(frame.scratch(length(partial.rows) * sizeof(T)));
      std::fill_n(apart, length(leaf.bounds(0)), T{});
      add_tile_product(leaf.tile, x, apart);
      add(apart, length(leaf.bounds(0)), y);
    }
  }

  std::shared_ptr<const SparseStore<T>> matrix_;
  std::shared_ptr<const SparsePlan> plan_;
};

}  // namespace hta::detail
