#pragma once

#include <algorithm>
#include <cstddef>

#include "hta/executor/context.hpp"
#include "hta/tensor/storage.hpp"

namespace hta {

/// `MemoryBudgets` under its older name.
struct TensorLimits {
  index_t reuse_bytes = MemoryBudgets().reuse_bytes;
  index_t transit_bytes = MemoryBudgets().transit_bytes;
};

/// `Context::set_memory_budgets`, which also drops what was kept.
inline void set_tensor_limits(Context& context, const TensorLimits& limits) {
  const detail::Turn turn(runtime_of(context), "set_tensor_limits()");
  context.set_memory_budgets({limits.reuse_bytes, limits.transit_bytes});
  detail::tensor_context(runtime_of(context)).panels.set_limit(limits.reuse_bytes);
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
