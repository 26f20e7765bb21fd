#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/plan/selection.hpp"
#include "hta/runtime/runtime.hpp"
#include "hta/storage/store.hpp"
#include "hta/storage/tile_times.hpp"

namespace hta::detail {

/// A store that belongs to a context. Constructing one is a statement.
class ArrayState final : public Store {
 public:
  [[gnu::cold]] HTA_ONCE ArrayState(Runtime& runtime, std::shared_ptr<const Layout> layout,
                                    const ElementType& type, Backing backing)
      : Store(std::move(layout), runtime.rank(), type, backing, runtime.pool()),
        runtime_(runtime.shared_from_this()) {
    Statement& statement = runtime.begin("construction", true, mix(this->layout().hash, type.hash));
    id_ = ++runtime.position().stores;
    take_memory(backing, statement.statement);
    runtime.end(statement);
    runtime.array_bookkeeping() += bookkeeping_bytes();
  }

  ArrayState(const ArrayState&) = delete;
  ArrayState& operator=(const ArrayState&) = delete;

  /// If another thread is using the context, the replicas stay until they are evicted.
  [[gnu::cold]] HTA_ONCE ~ArrayState() {
    if (runtime_->ranks() > 1 && runtime_->user().try_enter()) {
      if (runtime_->network() != nullptr) runtime_->network()->forget(id_);
      runtime_->user().leave();
    }
    runtime_->array_bookkeeping() -= bookkeeping_bytes();
    release();  // The memory belongs to the runtime.
  }

  Runtime& runtime() const { return *runtime_; }

  /// The same on all ranks, as is `version`, which every write changes.
  std::uint64_t id() const { return id_; }
  std::uint64_t version() const { return version_; }

  /// Every rank calls this for every statement that writes, with the same box.
  void wrote(const AnyBox& box) {
    ++version_;
    shadows().forget(box);
    if (runtime_->network() != nullptr) runtime_->network()->invalidate(id_, box);
  }

  /// Later statements see the boundaries of `layout`, which has the hash of the present one.
  [[gnu::cold]] HTA_ONCE void change_boundaries(std::shared_ptr<const Layout> layout) {
    runtime_->require_open();
    runtime_->catch_up();
    shadows().forget(layout->whole());
    adopt(std::move(layout));
  }

  /// Null until a task on it is timed. Only several ranks have a use for that.
  Shared<TileTimes>& times() { return times_; }

  /// Exchanges layouts and memory with an array that differs in its owners. No task is pending.
  [[gnu::cold]] HTA_ONCE void swap_places(ArrayState& other) noexcept {
    std::swap<Geometry>(*this, other);
    swap_contents(other);
    times_ = nullptr;
  }

  /// Waits until no task uses this rank's tiles.
  [[gnu::cold]] HTA_ONCE void quiesce() const {
    runtime_->user().enter();
    for (const Record& record : block()->records) {
      if (record.users != nullptr) runtime_->work_until([&] { return record.users == nullptr; });
    }
    runtime_->user().leave();
  }

 private:
  /// A rank that has no memory poisons its leaves, so that all ranks learn of it.
  [[gnu::cold]] HTA_ONCE void take_memory(const Backing& backing, std::uint64_t statement) {
    if (external()) return;
    if (!backing.zeros) block()->undefined_at = statement;
    try {
      allocate(runtime_->pool(), backing, runtime_->dry());
      if (layout().composite) {
        block()->leaves.reset(
            new LeafStore(*this, type(), runtime_->pool(), runtime_->decoded_leaves()));
      }
      if (backing.charged) runtime_->allocated(bytes());
    } catch (const std::bad_alloc&) {
      fail_for_good(runtime_->failures().raise(statement, [&] {
        return text("out of memory: rank ", rank(), " cannot allocate ", bytes(),
                    " bytes for an array of shape ", show(layout().shape, layout().dims));
      }));
    }
  }

  std::shared_ptr<Runtime> runtime_;
  std::uint64_t id_ = 0;
  std::uint64_t version_ = 0;
  Shared<TileTimes> times_;
};

/// Outside the planners' own tests, every geometry is that of an `ArrayState`.
inline ArrayState& state_of(const Selection& view) {
  return static_cast<ArrayState&>(*view.array());
}
inline Runtime& runtime_of(const Selection& view) { return state_of(view).runtime(); }

/// Gives those of `arrays` that have the placement of `lead` one table of times, and returns that.
HTA_ONCE Shared<TileTimes> share_times(std::span<Geometry* const> arrays, ArrayState& lead) {
  const auto for_each_alike = [&](auto visit) {
    for (Geometry* each : arrays) {
      if (each->layout().placement == lead.layout().placement)
        visit(static_cast<ArrayState*>(each)->times());
    }
  };
  Shared<TileTimes> oldest;
  for_each_alike([&](const Shared<TileTimes>& times) {
    if (times && (!oldest || times->is_older_than(*oldest))) oldest = times;
  });
  if (!oldest) oldest = Shared(new TileTimes(lead.places(), lead.runtime().next_serial()));
  for_each_alike([&](Shared<TileTimes>& times) {
    if (times.get() == oldest.get()) return;
    if (times) times->heir = oldest;
    times = oldest;
  });
  return oldest;
}

/// Tells views apart, alike on all ranks.
inline std::uint64_t signature_of(const Selection& view) {
  return mix(view.mapping_hash(), state_of(view).id());
}

inline void require_same_context(const Selection& a, const Selection& b) {
  if (&runtime_of(a) != &runtime_of(b))
    fail("the arrays of one statement belong to different contexts");
}

[[gnu::cold]] HTA_ONCE Selection make_array(Runtime& runtime, std::shared_ptr<const Layout> layout,
                                            const ElementType& type, Backing backing = {}) {
  runtime.require_open();
  runtime.catch_up();
  const bool tracked = backing.tracked;
  auto array = share(new ArrayState(runtime, std::move(layout), type, std::move(backing)));
  if (tracked) runtime.track(array);
  return whole_of(std::move(array));
}

/// An array without elements, for a loop over its leaves.
[[gnu::cold]] HTA_ONCE Selection make_outline(Runtime& runtime,
                                              std::shared_ptr<const Layout> layout,
                                              const ElementType& type) {
  const AnyBox nothing{layout->dims};
  return make_array(runtime, std::move(layout), type, {.only = &nothing});
}

/// Another array with the layout, type and boundaries of `model`.
[[gnu::cold]] HTA_ONCE Selection make_twin(const ArrayState& model, Backing backing) {
  backing.constants = model.block()->constants;
  return make_array(model.runtime(), model.shared_layout(), model.type(), std::move(backing));
}

}  // namespace hta::detail
