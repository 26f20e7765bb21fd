#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "hta/runtime/leaf_statement.hpp"

// The statements whose kernels are the user's.

namespace hta::detail {

/// An operand of a user's kernel: a view, or else a future.
struct Argument {
  Selection view;
  Access access = Access::read;
  /// Set if the kernel reads the shadows too; see `Source::refresh`.
  decltype(Source::refresh) refresh = nullptr;
  /// The future's value, if a task of this context computes it.
  BufferRef value{};
  /// Set if the access is `add`.
  Adder add = nullptr;

  bool is_view() const { return static_cast<bool>(view); }

  /// How far the kernel may read past its tile along axis `d`.
  index_t halo(int d) const {
    return refresh != nullptr ? view.layout().overlap[view.mapping().axis(d)] : 0;
  }

  Footprint footprint(Reach::Kind kind) const {
    Footprint result;
    for (int d = 0; d < view.mapping().dims; ++d) {
      const auto depth = static_cast<std::int32_t>(halo(d));
      result[d] = {kind, -1, 0, depth, depth};
    }
    return result;
  }
};

using Arguments = std::span<Argument* const>;

/// Throws unless the views have one context and no two write one element. Returns the first.
const Selection& check_arguments(const char* name, Arguments arguments);

/// A statement over the leaves of the first view, in which source k is view k. It pairs the views'
/// leaves by their positions, or where the grids of leaves differ, takes the same box.
LeafStatement leafwise(const char* name, Arguments arguments);

/// One job, whose operand k is view k. It runs on the owner of the first element of `place`, or by
/// default of the first output that is not empty.
void execute_once(Arguments arguments, const Selection* place, Bindings& bindings);

/// An array that a containment domain preserves. `handle` is the `HTA`'s own selection, which a
/// swap changes.
struct Contained {
  Selection view;
  Selection* handle;
};

/// `attempt` runs the body and returns what the check says.
void run_contained(Runtime& runtime, std::span<const Contained> arrays, int retries,
                   FunctionRef<bool()> attempt);

}  // namespace hta::detail
