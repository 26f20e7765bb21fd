#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/core/strided.hpp"
#include "hta/layout/leaf_shape.hpp"
#include "hta/plan/cut.hpp"
#include "hta/plan/plan.hpp"

namespace hta::detail {

/// Whether `rank` has the elements of a top-level tile.
inline bool holds(const Layout& layout, const Point& tile, int rank) {
  return layout.owner(tile) == rank && layout.present(tile);
}

/// Gives a piece its room in a buffer that so far has `bytes`, and returns its strides there. They
/// are padded as a tile's are, since a kernel works in the buffer.
HTA_ONCE Point place_in_buffer(const Piece& piece, int inner, index_t element, index_t& bytes) {
  constexpr auto line = static_cast<index_t>(cache_line);
  const int dims = piece.box.dims;
  Point stride;
  index_t size = 1;
  for (int k = -1; k < dims; ++k) {
    const int d = k < 0 ? inner : inner == 0 ? k : dims - 1 - k;
    if (k >= 0 && d == inner) continue;
    stride[d] = size;
    size *= piece.spans[d]->count;
    if (size * element % 2048 == 0) size += line / element;
  }
  bytes += round_up(size * element, line);
  return stride;
}

/// Writes this rank's own jobs into a plan's lists. It turns boxes into offsets, strides and the
/// numbers of dependence records.
class JobWriter {
 public:
  JobWriter(Plan& plan, std::span<Geometry* const> arrays) : plan_(&plan), arrays_(arrays) {}

  Plan& plan() const { return *plan_; }
  std::span<Geometry* const> arrays() const { return arrays_; }
  void turn_to(Plan& plan) { plan_ = &plan; }

  std::uint16_t slot_of(const Geometry& array) const {
    std::uint16_t slot = 0;
    while (arrays_[slot] != &array) ++slot;
    return slot;
  }

  void begin(int kernel, int priority) {
    job_ = {.kernel = kernel,
            .priority = priority,
            .operands = {size(plan_->operands)},
            .places = {size(plan_->places)},
            .records = {size(plan_->records)},
            .buffers = {size(plan_->buffer_uses)},
            .arguments = size(plan_->arguments)};
  }

  HTA_ONCE void end() {
    job_.operands.count = size(plan_->operands) - job_.operands.first;
    job_.places.count = size(plan_->places) - job_.places.first;
    job_.records.count = size(plan_->records) - job_.records.first;
    job_.buffers.count = size(plan_->buffer_uses) - job_.buffers.first;
    plan_->jobs.push_back(job_);
  }

  /// The job is number `turn` of `turns` that the threads divide among them, always alike.
  void set_turn(std::size_t turn, std::size_t turns) {
    job_.turn = static_cast<int>(turn);
    plan_->turns = static_cast<int>(turns);
  }

  /// How many of each the job has so far.
  int buffers() const { return static_cast<int>(size(plan_->buffer_uses) - job_.buffers.first); }
  int operands() const { return static_cast<int>(size(plan_->operands) - job_.operands.first); }

  /// Returns its position among the job's buffers.
  HTA_ONCE int add_buffer(const BufferUse& use) {
    plan_->buffer_uses.push_back(use);
    return buffers() - 1;
  }

  HTA_ONCE void add_argument(const void* data, std::size_t bytes) {
    const std::size_t at = plan_->arguments.size();
    plan_->arguments.resize(at + round_up(static_cast<index_t>(bytes), sizeof(index_t)));
    if (bytes > 0) std::memcpy(&plan_->arguments[at], data, bytes);
  }

  HTA_ONCE void use_record(const Geometry& array, std::uint32_t record, Access access) {
    plan_->records.push_back({record, slot_of(array), access});
  }

  void use_absent_tiles(const Geometry& array, Access access) {
    use_record(array, array.absent_record(), access);
  }

  /// An operand of which the kernel gets only the address: a whole top-level tile, which is dense.
  /// Another rank's is for reading.
  HTA_ONCE void add_tile(const Geometry& array, const Point& index, Access access) {
    Operand& operand = add_operand(array, 0);
    if (const std::optional<LocalTile> tile = array.find(index)) {
      operand.offset = tile->offset;
      return collect(*tile, tile->box, access);
    }
    const Layout& layout = array.layout();
    add_place({Place::In::transfer,
               add_transfer(array, index, layout.box(index), layout.owner(index), false)});
  }

  /// Starts an operand whose axes are its array's. `add_piece` fills it.
  HTA_ONCE Operand& add_operand(const Geometry& array, int dims) {
    array_ = &array;
    is_box_ = false;
    return plan_->operands.push_back(
        Operand{.pieces = {size(plan_->places)},
                .first_extent = size(plan_->extents),
                .element = static_cast<std::uint32_t>(array.element()),
                .slot = slot_of(array),
                .dims = static_cast<std::uint8_t>(dims),
                .inner = static_cast<std::uint8_t>(array.layout().inner())});
  }

  /// Starts an operand for a cut, with the strides of `tile` if that holds it.
  HTA_ONCE Operand& add_operand(const Cut& cut, const LocalTile* tile = nullptr) {
    const Mapping& mapping = cut.selection->mapping();
    Operand& operand = add_operand(*cut.selection->array(), mapping.dims);
    operand.inner = static_cast<std::uint8_t>(mapping.view_axis(operand.inner));
    is_box_ = true;
    for (int d = 0; d < mapping.dims; ++d) {
      const AxisCut& axis = *cut.axes[d];
      is_box_ = is_box_ && mapping.contiguous(d);
      operand.array_axis[d] = static_cast<std::uint8_t>(mapping.axis(d));
      const index_t stride = tile != nullptr ? tile->stride[mapping.axis(d)] * axis.home.step : 1;
      plan_->extents.push_back({axis.size, stride, axis.origin});
    }
    return operand;
  }

  /// Adds the operand, and returns false if it still needs its pieces.
  HTA_ONCE bool add_direct(const Cut& cut, Access access) {
    Piece home;
    const bool in_place =
        access != Access::none && access != Access::add && !cut.selection->layout().composite;
    const std::optional<LocalTile> tile = in_place ? cut.local(home) : std::nullopt;
    if (!tile && in_place && cut.selection->array()->joined() &&
        add_across_tiles(cut, home, access))
      return true;
    Operand& operand = add_operand(cut, tile ? &*tile : nullptr);
    if (!tile) return access == Access::none;
    operand.offset = array_->offset(*tile, home.box.begin);
    collect(*tile, home.box, demoted(access, home), cut.halo_axes);
    return true;
  }

  /// The short way for the usual operand, a box within one local tile. Adds nothing for any other.
  HTA_ONCE bool add_plain(const Selection& view, const Point& begin, const Point& end,
                          Access access) {
    const Mapping& mapping = view.mapping();
    if (access == Access::none || access == Access::add || !mapping.is_box()) return false;
    if (view.layout().composite) return false;
    AnyBox box{mapping.dims};
    Point index;
    for (int d = 0; d < box.dims; ++d) {
      if (end[d] <= begin[d]) return false;
      box.begin[d] = mapping.first(d) + begin[d];
      box.end[d] = mapping.first(d) + end[d];
      index[d] = view.layout().axes[d].tile_at(box.begin[d]);
    }
    const std::optional<LocalTile> tile = view.array()->find(index);
    if (!tile || !tile->box.contains(box)) return false;
    add_operand(*view.array(), box.dims).offset = view.array()->offset(*tile, box.begin);
    for (int d = 0; d < box.dims; ++d)
      plan_->extents.push_back({box.extent(d), tile->stride[d], box.begin[d]});
    collect(*tile, box, access);
    return true;
  }

  /// A piece of the last operand, where its array has it. Another rank's is for reading. With
  /// `Access::none`, the caller names the records.
  HTA_ONCE void add_piece(const Piece& piece, Access access) {
    const Operand& operand = plan_->operands.back();
    const Layout& layout = array_->layout();
    Point stride;
    if (piece.boundary >= 0 || !layout.present(piece.tile)) {
      add_place({Place::In::constant, piece.boundary});
      if (is_write(access)) use_absent_tiles(*array_, Access::update);
    } else if (const std::optional<LocalTile> tile = array_->find(piece.tile)) {
      Point first;
      for (int d = 0; d < operand.dims; ++d) first[operand.array_axis[d]] = piece.spans[d]->first;
      if (access != Access::none) collect(*tile, piece.box, demoted(access, piece));
      if (!layout.composite) add_place({Place::In::array, 0, array_->offset(*tile, first)});
      stride = layout.composite ? add_leaf_place(piece, first) : tile->stride;
    } else {
      add_place({Place::In::transfer,
                 add_transfer(*array_, piece.tile, piece.box, layout.owner(piece.tile), false)});
      stride = {1, 1, 1, 1, 1, 1};
    }
    for (int d = 0; d < operand.dims; ++d) {
      const Span& span = *piece.spans[d];
      const index_t step = span.count > 1 ? span.step : 1;
      plan_->extents.push_back({span.count, stride[operand.array_axis[d]] * step, span.at});
    }
    if (layout.ruled) note_reflection(piece, operand);
  }

  /// A piece of the last operand that follows the first `bytes` of one of the job's buffers.
  HTA_ONCE void add_buffered_piece(const Piece& piece, int position, index_t& bytes) {
    const Operand& operand = plan_->operands.back();
    add_place({Place::In::buffer, position, bytes});
    const Point stride = place_in_buffer(piece, operand.inner, operand.element, bytes);
    for (int d = 0; d < operand.dims; ++d) {
      plan_->extents.push_back({piece.spans[d]->count, stride[d], piece.spans[d]->at});
    }
  }

  /// Cuts each of the job's operands down to its first element.
  [[gnu::cold]] HTA_ONCE void keep_first_elements() {
    for (std::size_t k = job_.operands.first; k < plan_->operands.size(); ++k) {
      const Operand& operand = plan_->operands[k];
      for (int d = 0; d < operand.dims; ++d) plan_->extents[operand.first_extent + d].size = 1;
    }
  }

  /// Returns its number. A box may be added many times.
  HTA_ONCE int add_transfer(const Geometry& array, const Point& tile, const AnyBox& box, int peer,
                            bool outgoing) {
    plan_->transfers.push_back({slot_of(array), peer, outgoing, array.layout().number(tile), box});
    return static_cast<int>(plan_->transfers.size()) - 1;
  }

  /// Sets the plan's `composite`. A compressed leaf that several jobs write gets one more, the
  /// last.
  HTA_ONCE void close_leaves() {
    for (std::size_t slot = 0; slot < arrays_.size(); ++slot) {
      const Layout& layout = arrays_[slot]->layout();
      plan_->composite = plan_->composite || layout.composite;
      if (layout.compressor) close_leaves(static_cast<std::uint16_t>(slot));
    }
  }

  /// Sets the plan's `job_bytes`.
  HTA_ONCE void weigh() const {
    std::size_t total = 0;
    for (const Operand& operand : plan_->operands) {
      // The axes of an operand that is only a list of pieces are those of its first piece.
      std::size_t bytes = operand.element;
      for (int d = 0; d < operand.dims && operand.first_extent + d < plan_->extents.size(); ++d)
        bytes *= plan_->extents[operand.first_extent + d].size;
      total += bytes;
    }
    for (const BufferUse& use : plan_->buffer_uses) total += plan_->buffers[use.buffer].bytes;
    plan_->job_bytes = total / std::max<std::size_t>(plan_->jobs.size(), 1);
  }

 private:
  template <class List>
  static std::uint32_t size(const List& list) {
    return static_cast<std::uint32_t>(list.size());
  }

  /// For the piece whose record has just been listed. Returns the strides.
  HTA_ONCE Point add_leaf_place(const Piece& piece, const Point& first) {
    const InLeaf found(array_->layout(), first, array_->element());
    const RecordUse& use = plan_->records.back();
    add_place({.in = Place::In::leaf,
               .index = static_cast<int>(use.record),
               .offset = found.offset,
               .access = use.access});
    Operand& operand = plan_->operands.back();
    const Point room = LeafShape::halo_room(array_->layout());
    bool hosts = is_box_ && use.access == Access::read && operand.pieces.count < INT16_MAX;
    for (int d = 0; hosts && d < operand.dims; ++d) {
      const int axis = operand.array_axis[d];
      const index_t begin = piece.spans[d]->first - piece.spans[d]->at;
      const index_t end = begin + plan_->extents[operand.first_extent + d].size;
      hosts = piece.spans[d]->image == 0 && begin >= found.leaf.begin[axis] - room[axis] &&
              end <= found.leaf.end[axis] + room[axis];
    }
    if (hosts) operand.host = static_cast<std::int16_t>(operand.pieces.count - 1);
    return found.shape.stride;
  }

  [[gnu::cold]] HTA_ONCE void close_leaves(std::uint16_t slot) {
    const auto writes = [&](const RecordUse& use) {
      return use.slot == slot && is_write(use.access) &&
             use.record != arrays_[slot]->absent_record();
    };
    List<std::uint32_t> written;
    for (const RecordUse& use : plan_->records) {
      if (writes(use)) written.push_back(use.record);
    }
    std::sort(written.begin(), written.end());
    for (RecordUse& use : plan_->records) {
      const auto [first, end] = std::equal_range(written.begin(), written.end(), use.record);
      if (writes(use)) use.leaves_open = end - first > 1;
    }
    for (std::size_t k = 1; k < written.size(); ++k) {
      if (written[k] != written[k - 1] || (k > 1 && written[k] == written[k - 2])) continue;
      begin(Job::nothing, copy_priority);
      plan_->records.push_back({written[k], slot, Access::update});
      end();
    }
  }

  /// For an array whose tiles are joined. Adds nothing unless this rank has all of the cut.
  HTA_ONCE bool add_across_tiles(const Cut& cut, const Piece& all, Access access) {
    const Geometry& array = *cut.selection->array();
    for (int d = 0; d < cut.dims(); ++d) {
      const AxisCut& axis = *cut.axes[d];
      if (axis.size == 0 || axis.home.count != axis.size) return false;
      // Steps may pass over tiles, which the job must not wait for.
      if (axis.home.step > 1) return false;
    }
    if (!array.local_box().contains(all.box)) return false;
    const LocalTile first = array.tile(0);
    add_operand(cut, &first).offset = array.offset(first, all.box.begin);
    array.layout().for_each_owned(array.rank(), all.box, [&](const Point& index) {
      if (const std::optional<LocalTile> tile = array.find(index))
        collect(*tile, common_box(all.box, tile->box), access);
    });
    return true;
  }

  [[gnu::cold]] HTA_ONCE void note_reflection(const Piece& piece, const Operand& operand) {
    const Layout& layout = array_->layout();
    bool& reflected = plan_->places.back().reflected;
    for (int d = 0; d < operand.dims; ++d) {
      reflected = reflected || (piece.spans[d]->image != 0 &&
                                layout.edges[operand.array_axis[d]] == Edge::mirror);
    }
    for (int d = 0; reflected && d < operand.dims; ++d) {
      const Span& span = *piece.spans[d];
      const index_t n = layout.shape[operand.array_axis[d]];
      const bool flips = span.image % 2 != 0 && layout.edges[operand.array_axis[d]] == Edge::mirror;
      plan_->extents.push_back({span.count, flips ? -span.step : span.step,
                                span.image * n + (flips ? n - 1 - span.first : span.first)});
      plan_->reflects = true;
    }
  }

  /// A write with steps leaves gaps in its box.
  static Access demoted(Access access, const Piece& piece) {
    if (access != Access::overwrite) return access;
    for (int d = 0; d < piece.box.dims; ++d) {
      if (piece.spans[d]->step != 1 && piece.spans[d]->count > 1) return Access::update;
    }
    return access;
  }

  void collect(const LocalTile& tile, const AnyBox& box, Access access, int halo_axes = max_dims) {
    array_->collect(tile, box, {0, plan_->operands.back().slot, access}, plan_->records, halo_axes);
  }

  HTA_ONCE void add_place(Place place) {
    place.first_extent = size(plan_->extents);
    plan_->places.push_back(place);
    ++plan_->operands.back().pieces.count;
  }

  Plan* plan_;
  std::span<Geometry* const> arrays_;
  Job job_;
  const Geometry* array_ = nullptr;  ///< Of the last operand.
  bool is_box_ = false;  ///< Its elements are a box of that array, and of what lies around it.
};

}  // namespace hta::detail
