#pragma once

#include <cstddef>
#include <vector>

#include "hta/core/function_ref.hpp"
#include "hta/core/strided.hpp"
#include "hta/runtime/pool.hpp"
#include "hta/runtime/task.hpp"

namespace hta::detail {

/// What a kernel needs of an operand's memory. An operand that is otherwise, or in several
/// pieces, is copied to scratch, so the kernel runs the same loop wherever the data came from.
enum class Fit {
  any,    ///< Any strides.
  rows,   ///< Adjacent along the inner axis; other strides may be 0 where elements repeat.
  tile,   ///< Adjacent along the inner axis; every element has its own address.
  dense,  ///< No gaps, as `dense_strides` gives.
};

/// A running task's access to its operands and to scratch memory.
class Frame {
 public:
  using PieceVisitor = FunctionRef<void(const Point& at, const Point& shape, const Strided& data)>;

  Frame(Task& task, Pool& pool) : task_(task), pool_(pool) {}

  Task& task() const { return task_; }
  Pool& pool() const { return pool_; }
  const Slot& slot(int k) const { return task_.slots[k]; }

  /// Lives until the task ends.
  [[gnu::noinline]] std::byte* scratch(std::size_t bytes) {
    return scratch_.emplace_back(pool_.allocate(bytes)).data();
  }

  /// Gives a packet that this task writes its size and memory.
  [[gnu::noinline]] std::byte* allocate(Packet& packet, std::size_t bytes) const {
    packet.buffer = pool_.allocate(bytes);
    packet.offset = 0;
    packet.size = bytes;
    return packet.data();
  }

  /// Operand `k` as one tile to read. `inner` is by default its array's own inner axis.
  [[gnu::noinline]] Strided tile(int k, Fit fit = Fit::tile, int inner = -1) {
    const Slot& operand = slot(k);
    if (inner < 0) inner = operand.inner;
    if (operand.pieces <= 1) {
      const Strided whole = operand.pieces == 0 ? direct(operand) : memory(piece(operand, 0));
      if (fits(operand, whole.stride, fit, inner)) return whole;
    }
    return assemble(k, fit, inner);
  }

  /// Operand `k` as one tile to write. If it has to be a copy, it is written back when the task
  /// ends, and holds the old values only if `keep_values`.
  [[gnu::noinline]] Strided output(int k, Fit fit = Fit::tile, int inner = -1,
                                   bool keep_values = true) {
    const Slot& operand = slot(k);
    if (inner < 0) inner = operand.inner;
    if (operand.pieces == 0 && fits(operand, direct(operand).stride, fit, inner)) {
      return direct(operand);
    }
    const Point shape = operand.shape();
    const Strided copy{scratch(volume(shape, operand.rank) * operand.element),
                       dense_strides(shape, operand.rank, inner)};
    if (keep_values) copy_part(k, copy, shape);
    copies_.push_back({k, copy});
    return copy;
  }

  /// The scheduler calls this after the body.
  void finish() {
    for (const OutputCopy& each : copies_) write_back(slot(each.slot), each.memory);
  }

  /// Visits the boxes of operand `k` where they lie, without copying. `at` counts from its first
  /// element, halo included. Absent tiles and fixed boundaries have all strides 0.
  [[gnu::noinline]] void for_each_piece(int k, PieceVisitor visit) const {
    const Slot& operand = slot(k);
    if (operand.pieces == 0 && operand.data != nullptr) visit({}, operand.shape(), direct(operand));
    for (std::uint32_t p = 0; p < operand.pieces; ++p) {
      const Piece& each = piece(operand, p);
      visit(each.at, each.shape, memory(each));
    }
  }

  void copy(int k, const Strided& to) const { copy_part(k, to, slot(k).shape()); }

 private:
  struct OutputCopy {
    int slot;
    Strided memory;
  };

  [[gnu::cold]] void write_back(const Slot& operand, const Strided& from) {
    const int rank = operand.rank;
    if (operand.pieces == 0)
      copy_strided(direct(operand), from, operand.shape(), rank, operand.element);
    for (std::uint32_t p = 0; p < operand.pieces; ++p) {
      const Piece& each = piece(operand, p);
      Point shape;
      for (int d = 0; d < rank; ++d) shape[d] = std::min(each.shape[d], operand.axes[d].size);
      const index_t count = volume(shape, rank);
      const Strided to = each.all_zero == nullptr ? memory(each)
                                                  : Strided{scratch(count * operand.element),
                                                            dense_strides(shape, rank, 0)};
      copy_strided(to, {from.at(each.at, rank, operand.element), from.stride}, shape, rank,
                   operand.element);
      if (each.all_zero != nullptr && !each.all_zero(to.data, count)) {
        Point where;
        for (int d = 0; d < rank; ++d) where[d] = operand.axes[d].origin + each.at[d];
        fail("a non-zero value was written to the absent tile that holds element ",
             show(where, rank));
      }
    }
  }

  const Piece& piece(const Slot& operand, std::uint32_t p) const {
    return task_.pieces[operand.first_piece + p];
  }

  static Strided direct(const Slot& operand) {
    Strided result{operand.data};
    for (int d = 0; d < operand.rank; ++d) result.stride[d] = operand.axes[d].stride;
    return result;
  }

  static Strided memory(const Piece& each) {
    return {each.packet != nullptr ? each.packet->data() + each.offset : each.data, each.stride};
  }

  static bool fits(const Slot& operand, const Point& stride, Fit fit, int inner) {
    if (fit == Fit::any) return true;
    if (fit == Fit::rows) return stride[inner] == 1 || operand.axes[inner].size <= 1;
    if (stride[inner] != 1) return false;
    const Point dense =
        fit == Fit::dense ? dense_strides(operand.shape(), operand.rank, inner) : Point{};
    for (int d = 0; d < operand.rank; ++d) {
      if (fit == Fit::dense ? operand.axes[d].size > 1 && stride[d] != dense[d] : stride[d] <= 0) {
        return false;
      }
    }
    return true;
  }

  /// Copies what lies within `shape`.
  [[gnu::noinline]] void copy_part(int k, const Strided& to, const Point& shape) const {
    const Slot& operand = slot(k);
    for_each_piece(k, [&](const Point& at, const Point& size, const Strided& from) {
      Point part;
      for (int d = 0; d < operand.rank; ++d)
        part[d] = std::clamp<index_t>(shape[d] - at[d], 0, size[d]);
      copy_strided({to.at(at, operand.rank, operand.element), to.stride}, from, part, operand.rank,
                   operand.element);
    });
  }

  [[gnu::noinline]] Strided assemble(int k, Fit fit, int inner) {
    const Slot& operand = slot(k);
    const Point full = operand.shape();
    Point shape = full;
    if (fit == Fit::rows) {
      // An axis along which every piece repeats one element is stored once.
      for (int d = 0; d < operand.rank; ++d) shape[d] = d == inner ? full[d] : 1;
      for_each_piece(k, [&](const Point&, const Point& size, const Strided& from) {
        for (int d = 0; d < operand.rank; ++d) {
          if (from.stride[d] != 0 || size[d] != full[d]) shape[d] = full[d];
        }
      });
    }
    Strided result{scratch(volume(shape, operand.rank) * operand.element),
                   dense_strides(shape, operand.rank, inner)};
    copy_part(k, result, shape);
    for (int d = 0; d < operand.rank; ++d) {
      if (shape[d] != full[d]) result.stride[d] = 0;
    }
    return result;
  }

  Task& task_;
  Pool& pool_;
  std::vector<Buffer> scratch_;
  std::vector<OutputCopy> copies_;
};

}  // namespace hta::detail
