#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "hta/core/function_ref.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/tree.hpp"
#include "hta/layout/leaf_shape.hpp"
#include "hta/plan/geometry.hpp"
#include "hta/plan/plan.hpp"
#include "hta/plan/rank_group.hpp"

// From the boxes that jobs need to the transfers that bring them.

namespace hta::detail {

/// For a box and a rank that reads it: all that read this very box along with it, or null.
using ReadersOf = FunctionRef<const RankGroup*(const Transfer&, int reader)>;

/// Sends the listed boxes of one array down trees of their readers, in place of from their owners.
[[gnu::cold]] HTA_ONCE void route_through_trees(Plan& plan, int slot, int me,
                                                ReadersOf readers_of) {
  const auto listed = static_cast<int>(plan.transfers.size());
  for (int k = 0; k < listed; ++k) {
    Transfer box = plan.transfers[k];
    const int reader = box.outgoing ? box.peer : me;
    const RankGroup* readers = box.slot == slot ? readers_of(box, reader) : nullptr;
    if (readers == nullptr) continue;
    const Ring ring(*readers, box.outgoing ? me : box.peer);
    const WideTreeNode tree(ring.node_of(reader), ring.size());
    if (box.outgoing) {
      if (tree.parent() != 0) plan.transfers[k].slot = -1;
      continue;
    }
    plan.transfers[k].peer = ring.rank_of(tree.parent());
    plan.transfers[k].stage = tree.depth() - 1;
    for (int c = 0; c < tree.children(); ++c)
      plan.transfers.push_back(
          {slot, ring.rank_of(tree.child(c)), true, box.tile, box.box, tree.depth(), k});
  }
}

inline void add_origin(Plan& plan, const Transfer& transfer, const Geometry& array) {
  Origin& origin = plan.origins.push_back(
      {array.layout().tile_at(transfer.box.begin), transfer.box.volume() * array.element(),
       dense_strides(transfer.box.shape(), transfer.box.dims, array.layout().inner())});
  const std::optional<LocalTile> tile = array.find(origin.tile);
  if (!tile) return;
  origin.offset = array.offset(*tile, transfer.box.begin);
  origin.stride = tile->stride;
  if (array.layout().composite) {
    const InLeaf found(array.layout(), transfer.box.begin, array.element());
    origin.offset = found.offset;
    origin.stride = found.shape.stride;
  }
  origin.records.first = static_cast<std::uint32_t>(plan.records.size());
  array.collect(*tile, transfer.box, {0, static_cast<std::uint16_t>(transfer.slot), Access::read},
                plan.records);
  origin.records.count = static_cast<std::uint32_t>(plan.records.size()) - origin.records.first;
}

/// Leaves each box once, in the order that its other end has too, and none that has lost its slot.
HTA_ONCE void sort_transfers(Plan& plan, std::span<Geometry* const> arrays) {
  const List<Transfer> listed = std::exchange(plan.transfers, {});
  const auto before = [&](int a, int b) {
    if (listed[a].stage != listed[b].stage) return listed[a].stage < listed[b].stage;
    return listed[a].slot != listed[b].slot ? listed[a].slot < listed[b].slot
                                            : precedes(listed[a], listed[b]);
  };
  List<int> order;
  order.reserve(listed.size());
  List<int> numbers(listed.size());
  for (int k = 0; k < std::ssize(listed); ++k) {
    if (listed[k].slot >= 0) order.push_back(k);
  }
  std::sort(order.begin(), order.end(), before);
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (k == 0 || before(order[k - 1], order[k])) plan.transfers.push_back(listed[order[k]]);
    numbers[order[k]] = static_cast<int>(plan.transfers.size()) - 1;
  }
  for (Place& place : plan.places) {
    if (place.in == Place::In::transfer) place.index = numbers[place.index];
  }
  plan.origins.reserve(plan.transfers.size());
  for (Transfer& transfer : plan.transfers) {
    if (transfer.source >= 0) transfer.source = numbers[transfer.source];
    add_origin(plan, transfer, *arrays[transfer.slot]);
  }
}

}  // namespace hta::detail
