#pragma once

#include "hta/core/function_ref.hpp"
#include "hta/core/linkage.hpp"
#include "hta/executor/context.hpp"
#include "hta/runtime/call.hpp"
#include "hta/stencil/fused_block.hpp"

namespace hta {
namespace detail {

HTA_ONCE void run_fused(Runtime& runtime, FunctionRef<void()> block) {
  runtime.require_open();
  const Turn turn(runtime, "fuse()");
  if (runtime.fusion() != nullptr) return block();
  {
    FusedBlock fused(runtime);
    const auto catch_up = [&] { as_call(runtime, "fuse()", [&] { fused.catch_up(); }); };
    try {
      block();
    } catch (...) {
      catch_up();
      throw;
    }
    catch_up();
  }
  // Its end starts the transfers that were held, and on the serial executor all the work.
  as_call(runtime, "fuse()", [&] { runtime.end(runtime.begin("fuse", false, 0)); });
}

}  // namespace detail

/// Runs the statements of `block` with the same results as without `fuse`, but interleaves their
/// work so that data is used again while it is in cache. Nothing in the block may wait for a
/// result: `get`, `gather` and `wait` throw.
template <class Block>
void fuse(Context& ctx, Block&& block) {
  detail::run_fused(runtime_of(ctx), [&] { block(); });
}

}  // namespace hta
