#pragma once

#include <algorithm>
#include <cstddef>

#include "hta/executor/context.hpp"
#include "hta/tensor/storage.hpp"

namespace hta {

/// What each rank may spend beside the tensors themselves. Neither changes any result's bits.
struct TensorLimits {
  /// Permuted and expanded blocks kept for another use. With 0, every use makes its own.
  index_t reuse_bytes = detail::PanelCache::default_limit;
  /// Messages, copies of other ranks' tiles and unfinished results, of any of the context's arrays.
  index_t transit_bytes = 2 * static_cast<index_t>(detail::Limits().window_bytes);
};

/// Collective; waits for all tasks, and drops what was kept.
inline void set_tensor_limits(Context& context, const TensorLimits& limits) {
  if (limits.reuse_bytes < 0 || limits.transit_bytes < 0) {
    detail::fail("tensor limits cannot be negative: .reuse_bytes is ", limits.reuse_bytes,
                 " and .transit_bytes ", limits.transit_bytes);
  }
  const detail::Turn turn(runtime_of(context), "set_tensor_limits()");
  context.wait();
  detail::tensor_context(runtime_of(context)).panels.set_limit(limits.reuse_bytes);
  detail::Limits& bounds = runtime_of(context).limits();
  bounds.window_bytes = bounds.replica_bytes = static_cast<std::size_t>(limits.transit_bytes) / 2;
  bounds.round_bytes = std::max<std::size_t>(bounds.window_bytes / 4, 1);
}

/// This rank's counts since the context began.
struct TensorStats {
  index_t blocks_made = 0;    ///< Blocks permuted or expanded for a product.
  index_t blocks_reused = 0;  ///< Blocks that a product found made.
  index_t plans_made = 0;     ///< Statements planned; the others reused a plan.
};

inline TensorStats tensor_stats(const Context& context) {
  const detail::TensorContext& counts = detail::tensor_context(runtime_of(context));
  return {counts.blocks_made, counts.blocks_reused, counts.plans_made};
}

}  // namespace hta
