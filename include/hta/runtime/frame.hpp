#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <utility>

#include "hta/core/function_ref.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/strided.hpp"
#include "hta/network/transport.hpp"
#include "hta/storage/boundary_rules.hpp"
#include "hta/storage/buffer.hpp"
#include "hta/storage/pool.hpp"
#include "hta/storage/store.hpp"
#include "hta/tasks/task.hpp"

#include "hta/runtime/open_leaves.hpp"
#include "hta/runtime/statement.hpp"

namespace hta::detail {

class Prefetcher;

/// What a kernel needs of an operand's memory. An operand that is otherwise, or in several
/// pieces, is copied to scratch, so the kernel runs the same loop wherever the data came from.
enum class Fit {
  any,    ///< Any strides.
  rows,   ///< Adjacent along the inner axis; other strides may be 0 where elements repeat.
  tile,   ///< Adjacent along the inner axis; every element has its own address.
  dense,  ///< No gaps, as `dense_strides` gives.
};

/// An operand as its kernel sees it: at `data` with the axes' strides, or else in `pieces`.
struct OperandView {
  std::byte* data;
  const Extent* axes;
  std::uint32_t pieces;
  std::uint32_t element;
  int dims;
  int inner;  ///< The axis along which the array's elements are adjacent.

  Point shape() const {
    Point result;
    for (int d = 0; d < dims; ++d) result[d] = axes[d].size;
    return result;
  }
};

/// A running job's access to its operands, buffers and arguments, and to scratch memory. This is
/// where a plan's offsets become addresses.
class Frame {
 public:
  using PieceVisitor = FunctionRef<void(const Point& at, const Point& shape, const Strided& data)>;

  /// A plan that is `composite` needs `leaves`.
  Frame(const Statement& statement, const Job& job, const Task& task, Pool& pool,
        OpenLeaves* leaves = nullptr)
      : statement_(statement),
        plan_(*statement.plan),
        operands_(plan_.operands.data() + job.operands.first),
        arguments_(plan_.arguments.data() + job.arguments),
        buffers_(task.uses.data() + job.records.count),
        pool_(pool),
        leaves_(leaves),
        planned_operands_(static_cast<int>(job.operands.count)) {}

  /// For running a kernel on a part of the job: its operands are `views`, each in one piece.
  Frame(const Frame& whole, const OperandView* views, Prefetcher* ahead)
      : statement_(whole.statement_),
        plan_(whole.plan_),
        operands_(whole.operands_),
        arguments_(whole.arguments_),
        buffers_(whole.buffers_),
        pool_(whole.pool_),
        views_(views),
        prefetcher_(ahead) {}

  /// None for a part of a job.
  int planned_operands() const { return planned_operands_; }
  /// Null unless the job may have pieces of composite arrays.
  OpenLeaves* leaves() const { return leaves_; }
  Prefetcher* prefetcher() const { return prefetcher_; }

  OperandView operand(int k) const {
    if (views_ != nullptr) return views_[k];
    const Operand& planned = operands_[k];
    std::byte* base = planned.offset == Operand::nowhere ? nullptr : block_of(planned).data;
    return {base != nullptr ? base + planned.offset : nullptr,
            plan_.extents.data() + planned.first_extent,
            planned.pieces.count,
            planned.element,
            planned.dims,
            planned.inner};
  }

  /// Of the first element of an operand that is in one piece.
  template <class T>
  T* address(int k) const {
    return reinterpret_cast<T*>(operands_[k].pieces.count == 0 ? operand(k).data
                                                               : piece_memory(k, 0).data);
  }

  Buffer& buffer(int k) const { return static_cast<Buffer&>(*buffers_[k].record); }

  /// The next of the job's arguments.
  template <class T>
  const T& take() {
    return *take_array<T>(1);
  }

  template <class T>
  std::span<const T> take_list() {
    const std::size_t count = take<std::size_t>();
    return {take_array<T>(count), count};
  }

  /// The same, but it stays the next.
  template <class T>
  std::span<const T> peek_list() {
    const std::byte* const next = arguments_;
    const std::span<const T> list = take_list<T>();
    arguments_ = next;
    return list;
  }

  /// Lives until the task ends.
  HTA_ONCE std::byte* scratch(std::size_t bytes) const {
    return scratch_.push_back(pool_.allocate(bytes)).data();
  }

  /// Gives a buffer that this task writes its size and memory.
  HTA_ONCE std::byte* allocate(Buffer& buffer, std::size_t bytes) const {
    const std::size_t front = buffer.leaves && bytes > 0 ? Transport::head_bytes : 0;
    buffer.memory = pool_.allocate(front + bytes);
    buffer.offset = front;
    buffer.size = bytes;
    return buffer.data();
  }

  /// Operand `k` as one tile to read. `inner` is by default its array's own inner axis.
  HTA_ONCE Strided tile(int k, Fit fit = Fit::tile, int inner = -1) {
    const OperandView view = operand(k);
    if (inner < 0) inner = view.inner;
    if (view.pieces <= 1) {
      const Strided whole = view.pieces == 0 ? direct(view) : piece_to_use(k, 0);
      if (fits(view, whole.stride, fit, inner)) return whole;
    } else if (operands_[k].host >= 0) {
      if (const Strided whole = around_host(k, fit, inner); whole.data != nullptr) return whole;
    }
    return assemble(k, fit, inner);
  }

  /// Operand `k` as one tile to write. If it has to be a copy, it is written back when the task
  /// ends, and holds the old values only if `keep_values`.
  HTA_ONCE Strided output(int k, Fit fit = Fit::tile, int inner = -1, bool keep_values = true) {
    const OperandView view = operand(k);
    if (inner < 0) inner = view.inner;
    if (view.pieces == 0 && fits(view, direct(view).stride, fit, inner)) {
      return direct(view);
    }
    if (view.pieces == 1 && place(k, 0).in == Place::In::leaf &&
        fits(view, piece_strides(k, 0), fit, inner)) {
      return piece_to_use(k, 0);
    }
    const Point shape = view.shape();
    const Strided copy{scratch(volume(shape, view.dims) * view.element),
                       dense_strides(shape, view.dims, inner)};
    if (keep_values) copy_part(k, copy, shape);
    copies_.push_back({k, copy});
    return copy;
  }

  /// After the kernel.
  void finish() {
    for (const OutputCopy& each : copies_) write_back(each.operand, each.memory);
  }

  /// Visits the boxes of operand `k` where they lie, without copying. `at` counts from its first
  /// element, halo included. Absent tiles and fixed boundaries have all strides 0.
  HTA_ONCE void for_each_piece(int k, PieceVisitor visit) const {
    const OperandView view = operand(k);
    if (view.pieces == 0 && view.data != nullptr) visit({}, view.shape(), direct(view));
    for (std::uint32_t p = 0; p < view.pieces; ++p) {
      const AnyBox box = piece_box(k, p);
      visit(box.begin, box.shape(), piece_memory(k, p));
    }
  }

  /// Whether all of operand `k` lies in this rank's own tiles.
  bool is_in_place(int k) const {
    for (std::uint32_t p = 0; p < operands_[k].pieces.count; ++p) {
      if (place(k, p).in != Place::In::array) return false;
    }
    return true;
  }

  /// Where piece `p` of operand `k` starts. That of a composite array is only for reading.
  HTA_ONCE Strided piece_memory(int k, std::uint32_t p) const {
    const Operand& planned = operands_[k];
    const Place& where = place(k, p);
    const Extent* axes = plan_.extents.data() + where.first_extent;
    Strided result{nullptr, piece_strides(k, p)};
    if (where.in == Place::In::leaf) {
      result = leaves_->read(planned, where, result.stride);
    } else if (where.in == Place::In::array) {
      if (block_of(planned).data == nullptr) throw std::bad_alloc();
      result.data = block_of(planned).data + where.offset;
    } else if (where.in == Place::In::buffer) {
      result.data = buffer(where.index).data() + where.offset;
    } else if (where.in == Place::In::constant) {
      result.data = block_of(planned).constant(where.index);
    } else {
      const Statement::Carried& box = statement_.carried[where.index];
      const Strided held = box.head < 0 ? Strided{box.buffer->data() + box.offset, box.stride}
                                        : leaves_->read(planned, where, {});
      result.data = held.data;
      for (int d = 0; d < planned.dims; ++d) {
        result.stride[d] *= held.stride[planned.array_axis[d]];
        // A reflected piece starts at the far end of its box.
        if (result.stride[d] < 0)
          result.data -= (axes[d].size - 1) * result.stride[d] * planned.element;
      }
    }
    return where.reflected ? past_boundary(planned, axes + planned.dims, result) : result;
  }

  /// Writes or adds to piece `p` of operand `k`. An absent tile takes only zeros.
  HTA_ONCE void store_piece(int k, std::uint32_t p, const Strided& from, bool adds = false) {
    const AnyBox box = piece_box(k, p);
    const ElementType& type = block_of(operands_[k]).type;
    if (place(k, p).in == Place::In::constant) return require_zeros(k, box, from);
    const bool is_value = !adds && from.stride == Point{};
    if (is_value && place(k, p).in == Place::In::leaf && store_value(k, p, from.data)) return;
    const Strided to = piece_to_use(k, p);
    if (!adds) return copy_strided(to, from, box.shape(), box.dims, type.size);
    const Adder add = block_of(operands_[k]).add.load(std::memory_order_relaxed);
    Point rows = box.shape();
    const int inner = operands_[k].inner;
    const index_t length = to.stride[inner] == 1 ? std::exchange(rows[inner], 1) : 1;
    for_each_point(rows, box.dims, [&](const Point& at) {
      add(to.at(at, box.dims, type.size), from.at(at, box.dims, type.size), length);
    });
  }

  void copy(int k, const Strided& to) const { copy_part(k, to, operand(k).shape()); }

  /// Sets all of operand `k` to one value.
  void fill(int k, std::byte* value) { write_back(k, {value}); }

  const Operand& planned(int k) const { return operands_[k]; }
  const Place& place(int k, std::uint32_t p) const {
    return plan_.places[operands_[k].pieces.first + p];
  }

  /// As they are if its memory is dense; for a piece in a message, the steps in that box.
  Point piece_strides(int k, std::uint32_t p) const {
    Point stride;
    for (int d = 0; d < operands_[k].dims; ++d)
      stride[d] = plan_.extents[place(k, p).first_extent + d].stride;
    return stride;
  }

  /// Within its operand.
  HTA_ONCE AnyBox piece_box(int k, std::uint32_t p) const {
    const Extent* axes = plan_.extents.data() + place(k, p).first_extent;
    AnyBox box{operands_[k].dims};
    for (int d = 0; d < box.dims; ++d) {
      box.begin[d] = axes[d].origin;
      box.end[d] = axes[d].origin + axes[d].size;
    }
    return box;
  }

  Block& block_of(const Operand& planned) const { return *statement_.blocks[planned.slot]; }

 private:
  struct OutputCopy {
    int operand;
    Strided memory;
  };

  template <class T>
  const T* take_array(std::size_t count) {
    const auto* first = reinterpret_cast<const T*>(arguments_);
    arguments_ += round_up(static_cast<index_t>(count * sizeof(T)), sizeof(index_t));
    return first;
  }

  /// It opens a composite leaf that the job writes.
  Strided piece_to_use(int k, std::uint32_t p) const {
    const Place& where = place(k, p);
    if (where.in != Place::In::leaf || !is_write(where.access)) return piece_memory(k, p);
    return {leaves_->write(operands_[k], where), piece_strides(k, p)};
  }

  /// False unless that leaves the piece's leaf constant.
  HTA_ONCE bool store_value(int k, std::uint32_t p, const std::byte* value) const {
    const Operand& planned = operands_[k];
    const int record = place(k, p).index;
    LeafStore& store = leaves_->leaves(planned);
    const Stored old = store.stored(record);
    if (piece_box(k, p).volume() < volume(store.shape(record).extents, planned.dims))
      return old.form == Form::constant && std::memcmp(old.data, value, planned.element) == 0;
    store.set_constant(record, value);
    return true;
  }

  /// Copies the operand's other pieces into the room around its `host`. Null if it cannot.
  HTA_ONCE Strided around_host(int k, Fit fit, int inner) const {
    const Operand& planned = operands_[k];
    const auto host = static_cast<std::uint32_t>(planned.host);
    if (!fits(operand(k), piece_strides(k, host), fit, inner) ||
        !leaves_->lease(planned, place(k, host))) {
      return {};
    }
    Strided whole = piece_memory(k, host);
    whole.data -= whole.at(piece_box(k, host).begin, planned.dims, planned.element) - whole.data;
    for (std::uint32_t p = 0; p < planned.pieces.count; ++p) {
      const AnyBox box = piece_box(k, p);
      if (p == host) continue;
      copy_strided({whole.at(box.begin, box.dims, planned.element), whole.stride},
                   piece_memory(k, p), box.shape(), box.dims, planned.element);
    }
    return whole;
  }

  /// A copy of a piece that is `reflected`, with the boundaries' rules applied.
  HTA_ONCE Strided past_boundary(const Operand& planned, const Extent* indices,
                                 const Strided& image) const {
    Point shape;
    for (int d = 0; d < planned.dims; ++d) shape[d] = indices[d].size;
    const Strided copy{scratch(volume(shape, planned.dims) * planned.element),
                       dense_strides(shape, planned.dims, planned.inner)};
    copy_strided(copy, image, shape, planned.dims, planned.element);
    Segment along[max_dims];
    Strided in_array_order{copy.data};
    for (int d = 0; d < planned.dims; ++d) {
      along[planned.array_axis[d]] = {0, shape[d], indices[d].origin, indices[d].stride};
      in_array_order.stride[planned.array_axis[d]] = copy.stride[d];
    }
    BoundaryRules(*statement_.layouts[planned.slot], block_of(planned).type, along)
        .apply(in_array_order);
    return copy;
  }

  HTA_ONCE void write_back(int k, const Strided& from) {
    const OperandView view = operand(k);
    if (view.pieces == 0) copy_strided(direct(view), from, view.shape(), view.dims, view.element);
    for (std::uint32_t p = 0; p < view.pieces; ++p) {
      store_piece(k, p, {from.at(piece_box(k, p).begin, view.dims, view.element), from.stride});
    }
  }

  [[gnu::cold]] HTA_ONCE void require_zeros(int k, const AnyBox& box, const Strided& from) {
    const OperandView view = operand(k);
    Point shape;
    Point first;
    for (int d = 0; d < view.dims; ++d) {
      // A job that stands for many absent leaves has only one element of its piece.
      shape[d] = std::min(box.extent(d), view.axes[d].size);
      first[d] = view.axes[d].origin + box.begin[d];
    }
    const index_t count = volume(shape, view.dims);
    const Strided dense{scratch(count * view.element), dense_strides(shape, view.dims, 0)};
    copy_strided(dense, from, shape, view.dims, view.element);
    if (block_of(operands_[k]).type.all_zero(dense.data, count)) return;
    fail("a non-zero value was written to the absent tile that holds element ",
         show(first, view.dims));
  }

  static Strided direct(const OperandView& view) {
    Strided result{view.data};
    for (int d = 0; d < view.dims; ++d) result.stride[d] = view.axes[d].stride;
    return result;
  }

  static bool fits(const OperandView& view, const Point& stride, Fit fit, int inner) {
    if (fit == Fit::any) return true;
    if (fit == Fit::rows) return stride[inner] == 1 || view.axes[inner].size <= 1;
    if (stride[inner] != 1) return false;
    const Point dense = fit == Fit::dense ? dense_strides(view.shape(), view.dims, inner) : Point{};
    for (int d = 0; d < view.dims; ++d) {
      if (fit == Fit::dense ? view.axes[d].size > 1 && stride[d] != dense[d] : stride[d] <= 0) {
        return false;
      }
    }
    return true;
  }

  /// Copies what lies within `shape`.
  HTA_ONCE void copy_part(int k, const Strided& to, const Point& shape) const {
    const OperandView view = operand(k);
    for_each_piece(k, [&](const Point& at, const Point& size, const Strided& from) {
      Point part;
      for (int d = 0; d < view.dims; ++d)
        part[d] = std::clamp<index_t>(shape[d] - at[d], 0, size[d]);
      copy_strided({to.at(at, view.dims, view.element), to.stride}, from, part, view.dims,
                   view.element);
    });
  }

  HTA_ONCE Strided assemble(int k, Fit fit, int inner) {
    const OperandView view = operand(k);
    const Point full = view.shape();
    Point shape = full;
    if (fit == Fit::rows) {
      // An axis along which every piece repeats one element is stored once.
      for (int d = 0; d < view.dims; ++d) shape[d] = d == inner ? full[d] : 1;
      for_each_piece(k, [&](const Point&, const Point& size, const Strided& from) {
        for (int d = 0; d < view.dims; ++d) {
          if (from.stride[d] != 0 || size[d] != full[d]) shape[d] = full[d];
        }
      });
    }
    Strided result{scratch(volume(shape, view.dims) * view.element),
                   dense_strides(shape, view.dims, inner)};
    copy_part(k, result, shape);
    for (int d = 0; d < view.dims; ++d) {
      if (shape[d] != full[d]) result.stride[d] = 0;
    }
    return result;
  }

  const Statement& statement_;
  const Plan& plan_;
  const Operand* operands_;
  const std::byte* arguments_;
  const Use* buffers_;
  Pool& pool_;
  OpenLeaves* leaves_ = nullptr;
  int planned_operands_ = 0;
  const OperandView* views_ = nullptr;
  Prefetcher* prefetcher_ = nullptr;
  mutable List<Allocation> scratch_;
  List<OutputCopy> copies_;
};

}  // namespace hta::detail
