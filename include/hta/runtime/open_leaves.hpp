#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "hta/core/insist.hpp"
#include "hta/core/linkage.hpp"
#include "hta/runtime/statement.hpp"
#include "hta/runtime/stored_box.hpp"

namespace hta::detail {

/// Gives one running job the addresses of its pieces of composite arrays, and holds what it has
/// decoded or leased for that. This is the only place where a leaf's form matters to a kernel.
class OpenLeaves {
 public:
  OpenLeaves(const Statement& statement, const Job& job) : statement_(statement), job_(job) {}
  OpenLeaves(const OpenLeaves&) = delete;
  OpenLeaves& operator=(const OpenLeaves&) = delete;

  HTA_ONCE ~OpenLeaves() {
    for (const Lease& lease : leases_) lease.leaves->end_lease(lease.record);
    if (!wrote_ || closed_) return;
    for_each_written([](LeafStore& leaves, const RecordUse& use) { leaves.abandon(use.record); });
  }

  /// Whether a piece lies in a composite leaf, here or on another rank.
  bool has(const Place& place) const {
    return place.in == Place::In::leaf ||
           (place.in == Place::In::transfer && statement_.carried[place.index].head >= 0);
  }

  LeafStore& leaves(const Operand& operand) const {
    LeafStore* leaves = statement_.blocks[operand.slot]->leaves.get();
    if (leaves == nullptr) throw std::bad_alloc();
    return *leaves;
  }

  HTA_ONCE Stored stored(const Operand& operand, const Place& place) const {
    if (place.in == Place::In::leaf) return leaves(operand).stored(place.index);
    return incoming_box(statement_.carried[place.index], leaves(operand).layout(), operand.element);
  }

  /// Those of the piece's leaf, by the array's axes.
  HTA_ONCE Point leaf_extents(const Operand& operand, const Place& place) const {
    if (place.in == Place::In::leaf) return leaves(operand).shape(place.index).extents;
    return leaf_box(leaves(operand).layout(), box_of(place).begin).shape();
  }

  /// The first element of a piece in one of this rank's leaves; or with zero strides, its value.
  /// For a piece in a message, the first of that transfer's box, with strides by the array's axes.
  HTA_ONCE Strided read(const Operand& operand, const Place& place, const Point& stride) {
    const Stored leaf = stored(operand, place);
    if (leaf.form == Form::constant) return {leaf.data};
    const bool local = place.in == Place::In::leaf;
    if (leaf.form == Form::dense) {
      const Statement::Carried* box = local ? nullptr : &statement_.carried[place.index];
      return local ? Strided{leaf.data + place.offset, stride}
                   : Strided{leaf.data + box->offset, box->stride};
    }
    std::byte* first = decode(operand, place, leaf);
    if (local) return {first + place.offset, stride};
    const InLeaf found(leaves(operand).layout(), box_of(place).begin, operand.element);
    return {first + found.offset, found.shape.stride};
  }

  std::byte* write(const Operand& operand, const Place& place) {
    wrote_ = true;
    return leaves(operand).open(place.index, place.access != Access::overwrite) + place.offset;
  }

  /// Whether this job may fill the room around the piece's leaf.
  HTA_ONCE bool lease(const Operand& operand, const Place& place) {
    const Lease wanted{&leaves(operand), place.index};
    if (wanted.leaves->stored(place.index).form != Form::dense) return false;
    for (const Lease& held : leases_) {
      if (held.leaves == wanted.leaves && held.record == wanted.record) return true;
    }
    reserve_one(leases_);
    if (!wanted.leaves->try_lease(place.index)) return false;
    leases_.push_back(wanted);
    return true;
  }

  /// After the kernel: gives the leaves that it may have written their forms.
  HTA_ONCE void close() {
    decoded_.clear();
    for_each_written(
        [](LeafStore& leaves, const RecordUse& use) { leaves.close(use.record, use.leaves_open); });
    closed_ = true;
  }

 private:
  struct Lease {
    LeafStore* leaves;
    int record;
  };

  struct Decoded {
    const std::byte* payload;
    int slot;
    Shared<Payload> leaf;
  };

  const AnyBox& box_of(const Place& place) const {
    return statement_.plan->transfers[place.index].box;
  }

  /// A leaf that is read whole, and alone, would only push others out of the cache.
  std::byte* decode(const Operand& operand, const Place& place, const Stored& leaf) {
    for (const Decoded& known : decoded_) {
      if (known.payload == leaf.data && known.slot == operand.slot) return known.leaf->bytes.data();
    }
    const Point extents = leaf_extents(operand, place);
    index_t elements = 1;
    for (int d = 0; d < operand.dims; ++d)
      elements *= statement_.plan->extents[place.first_extent + d].size;
    const bool recurs = operand.pieces.count > 1 || elements < volume(extents, operand.dims);
    return decoded_
        .push_back({leaf.data, operand.slot, leaves(operand).decoded(leaf, extents, recurs)})
        .leaf->bytes.data();
  }

  void for_each_written(FunctionRef<void(LeafStore&, const RecordUse&)> visit) const {
    for (std::uint32_t k = job_.records.first; k < job_.records.end(); ++k) {
      const RecordUse& use = statement_.plan->records[k];
      LeafStore* leaves = statement_.blocks[use.slot]->leaves.get();
      if (leaves != nullptr && is_write(use.access) && use.record < leaves->size())
        visit(*leaves, use);
    }
  }

  const Statement& statement_;
  const Job& job_;
  List<Decoded> decoded_;
  List<Lease> leases_;
  bool wrote_ = false;
  bool closed_ = false;
};

}  // namespace hta::detail
