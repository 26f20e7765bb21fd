#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "hta/plan/builder.hpp"
#include "hta/runtime/bindings.hpp"
#include "hta/runtime/statement.hpp"
#include "hta/tensor/storage.hpp"

namespace hta::detail {

/// Gives this rank's current job a whole tile as its next operand.
inline void use_tile(PlanBuilder& plan, const TensorStorage& tensor, int tile, Access access) {
  plan.local_job().add_tile(tensor.store(), tensor.geometry()->point(tile), access);
}

inline void use_tiles(PlanBuilder& plan, const TensorStorage& tensor, const std::vector<int>& tiles,
                      Access access) {
  for (const int tile : tiles) use_tile(plan, tensor, tile, access);
}

inline void use_tiles(PlanBuilder& plan, const TensorStorage& tensor, const TileRun& run,
                      Access access) {
  for (int tile = run.begin; tile < run.end; ++tile) use_tile(plan, tensor, tile, access);
}

/// The addresses of `count` such operands, from `first` on.
template <class T>
std::vector<T*> tile_addresses(const Frame& frame, std::size_t first, std::size_t count) {
  std::vector<T*> result(count);
  for (std::size_t k = 0; k < count; ++k) result[k] = frame.address<T>(static_cast<int>(first + k));
  return result;
}

/// A job on `reader` will use the tile.
inline void offer_tile(PlanBuilder& plan, const TensorStorage& tensor, int tile, int reader) {
  if (tensor.owner(tile) != plan.rank() || reader == plan.rank()) return;
  plan.fetch(tensor.store(), tensor.geometry()->point(tile), tensor.box(tile), reader);
}

/// The bindings of statements that write `target`.
inline Bindings tensor_bindings(const char* name, const TensorStorage& target,
                                Shared<Kernels> kernels) {
  Bindings bindings{target.runtime(), name, target.store().id(), std::move(kernels)};
  bindings.add(target.array());
  return bindings;
}

/// Submits one round of such a statement.
inline void submit_write(const TensorStorage& target, Bindings& bindings, Planner planner) {
  tensor_context(target.runtime()).panels.array_changed(target.store().id());
  submit(bindings, [&](PlanBuilder& plan) {
    planner(plan);
    plan.writes(target.array());
  });
}

/// The elements of `tensor`'s type that one round may move, over all ranks.
inline index_t round_size(const TensorStorage& tensor) {
  Runtime& runtime = tensor.runtime();
  return static_cast<index_t>(runtime.limits().round_bytes) * runtime.ranks() /
         tensor.store().type().size;
}

}  // namespace hta::detail
