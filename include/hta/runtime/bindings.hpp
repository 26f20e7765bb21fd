#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "hta/core/function_ref.hpp"
#include "hta/core/linkage.hpp"
#include "hta/plan/key.hpp"
#include "hta/runtime/array_state.hpp"
#include "hta/runtime/frame.hpp"
#include "hta/runtime/statement.hpp"

namespace hta::detail {

class PlanBuilder;

/// What a plan leaves open: its arrays, buffers and kernels.
struct Bindings {
  enum class Wait {
    no,
    kernels,  ///< Until this rank's kernels have run.
    all,      ///< Its transfers too: for a blocking call, after which the program may be away.
  };

  Runtime& runtime;
  const char* name;  ///< A literal.
  /// Hashes the operands, so that ranks which have diverged are noticed.
  std::uint64_t signature = 0;
  Shared<Kernels> kernels{};
  List<BufferRef> buffers{};
  Wait wait = Wait::no;
  /// For work that some ranks may do and others not, such as arithmetic on futures.
  bool local = false;
  /// False for work that earlier statements may be waiting for, since they may fill the window.
  bool waits_for_window = true;
  /// Set for a loop over leaves, whose tasks `fuse` may reorder.
  const LeafLoop* loop = nullptr;
  /// The kernels are the library's own, and their time follows their operands' bytes.
  bool streams = false;
  ShortList<Geometry*, 6> arrays{};
  /// A plan has written the caller's memory. Of a loop in parts, only the first lists the writes.
  bool external = false;

  /// Gives the view's array a slot if it has none, and returns that. All ranks add the same arrays
  /// in the same order.
  int add(const Selection& view) {
    int slot = 0;
    while (slot < std::ssize(arrays) && arrays[slot] != view.array().get()) ++slot;
    if (slot == std::ssize(arrays)) arrays.push_back(view.array().get());
    return slot;
  }

  ArrayState& array(int slot) const { return static_cast<ArrayState&>(*arrays[slot]); }
};

/// Takes them over.
inline Shared<Kernels> share_kernels(Kernels* kernels) { return Shared(kernels); }

template <class Dispatch>
class KernelTable final : public Kernels {
 public:
  explicit KernelTable(Dispatch dispatch) : dispatch_(std::move(dispatch)) {}

  void run(int kernel, Frame& frame) const override { dispatch_(kernel, frame); }

 private:
  Dispatch dispatch_;
};

/// Kernel k is the k-th of these functions of a `Frame&`.
template <class... F>
Shared<Kernels> kernel_table(F... functions) {
  return share_kernels(new KernelTable([... each = std::move(functions)](int kernel, Frame& frame) {
    static_cast<void>(((kernel-- == 0 && (each(frame), true)) || ...));
  }));
}

using Planner = FunctionRef<void(PlanBuilder&)>;

/// What `planner` makes for these bindings' arrays. With a key, it is looked for in the context's
/// cache first, and is kept there if it recurs.
std::shared_ptr<Plan> make_plan(const Bindings& bindings, Planner planner,
                                const PlanKey* key = nullptr);

/// Turns a plan into tasks, as one statement for each of its rounds. Every rank calls it, whether
/// or not it has jobs. It may wait for the window when a round begins. The plan is not changed.
void submit(std::shared_ptr<Plan> plan, Bindings& bindings);

inline void submit(Bindings& bindings, Planner planner, const PlanKey* key = nullptr) {
  submit(make_plan(bindings, planner, key), bindings);
}

}  // namespace hta::detail
