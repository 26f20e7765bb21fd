#pragma once

#include <memory>
#include <utility>

#include "hta/runtime/leaf_planner.hpp"
#include "hta/runtime/leaf_statement.hpp"

// Runs per-leaf statements, giving each the meaning of reading all its sources before it writes.

namespace hta::detail {

inline void require_same_context(const Selection& a, const Selection& b) {
  if (&a.runtime() != &b.runtime())
    fail("the arrays of one statement belong to different contexts");
}

class CopyKernel final : public LeafKernel {
 public:
  void run(const Leaf& leaf) const override {
    leaf.frame.copy(1, leaf.target(Fit::any, -1, false));
  }
};

inline LeafStatement copy_statement(const Selection& target, const Selection& source) {
  LeafStatement statement{.name = "copy", .target = target, .in_place = true, .uniform = true};
  statement.sources.push_back({source});
  return statement;
}

/// A box of the array that holds all that is read of `view`.
[[gnu::noinline]] inline Region read_bounds(const Selection& view, const Footprint& footprint) {
  Region bounds = view.mapping.bounds();
  for (int d = 0; d < bounds.rank; ++d) {
    if (!footprint[d].leaves_core()) continue;
    const int axis = view.mapping.axis(d);
    const index_t step = view.mapping.step(d);
    bounds.begin[axis] += std::min<index_t>(footprint[d].shift - footprint[d].before, 0) * step;
    bounds.end[axis] += std::max<index_t>(footprint[d].shift + footprint[d].after, 0) * step;
    if (bounds.begin[axis] < 0 || bounds.end[axis] > view.layout().shape[axis] ||
        !view.mapping.regular(d)) {
      bounds.begin[axis] = 0;
      bounds.end[axis] = view.layout().shape[axis];
    }
  }
  return bounds;
}

/// Whether `written` may change what is read of `view`.
inline bool may_clobber(const Selection& written, const Selection& view,
                        const Footprint& footprint) {
  return written.store == view.store &&
         written.mapping.bounds().overlaps(read_bounds(view, footprint));
}

/// A twin of the view's array that holds, as of now, what is read of it. It moves no data
/// between ranks.
[[gnu::cold]] inline std::shared_ptr<Store> snapshot(const Selection& view,
                                                     const Footprint& footprint) {
  const Region bounds = footprint.has_halo() ? view.layout().whole() : view.mapping.bounds();
  Selection twin = make_twin(*view.store, {.zeros = false, .only = &bounds});
  for (int d = 0; d < bounds.rank; ++d) twin.mapping.narrow(d, bounds.begin[d], bounds.extent(d));
  LeafStatement statement = copy_statement(twin, {view.store, twin.mapping});
  statement.absent = LeafStatement::Absent::skip;
  LeafPlanner(statement, std::make_shared<CopyKernel>()).run();
  return twin.store;
}

/// Gives the target's array new memory, and leaves the old to the sources.
[[gnu::cold]] inline void renew_target(LeafStatement& statement, bool charged) {
  Store& store = *statement.target.store;
  const std::shared_ptr<Store> old = make_twin(store, {.zeros = false, .charged = charged}).store;
  old->swap_contents(store);
  if (store.guard != nullptr) store.guard->replaced(old);
  for (Source& source : statement.sources) {
    if (source.view.store.get() == &store) source.view.store = old;
  }
}

/// Redirects sources that the statement would overwrite before it has read them: to a snapshot,
/// or to the target's old memory if the statement overwrites all of it.
[[gnu::noinline]] inline void remove_aliasing(LeafStatement& statement) {
  const Selection& target = statement.target;
  const bool writes = statement.access == Access::update || statement.access == Access::overwrite;
  const bool renewable =
      statement.access == Access::overwrite && target.is_whole() && !target.store->external();
  if (renewable && target.store->guard != nullptr && target.store->guard->wants_old_memory()) {
    // This happens once in a domain, so the window need not stop a wavefront for it.
    renew_target(statement, false);
  }
  for (Source& source : statement.sources) {
    if (source.access != Access::read) continue;
    const bool pointwise = statement.in_place && source.view.same_as(target) &&
                           source.footprint.keeps_box() && !source.footprint.has_halo();
    bool clobbered = writes && !pointwise && may_clobber(target, source.view, source.footprint);
    if (clobbered && renewable) {
      renew_target(statement, true);
      continue;
    }
    for (const Source& other : statement.sources) {
      clobbered = clobbered || (other.access != Access::read &&
                                may_clobber(other.view, source.view, source.footprint));
    }
    if (clobbered) source.view.store = snapshot(source.view, source.footprint);
  }
}

[[gnu::noinline]] inline void run_leaves(LeafStatement statement,
                                         std::shared_ptr<LeafKernel> kernel) {
  statement.target.runtime().require_open();
  for (const Source& source : statement.sources)
    require_same_context(statement.target, source.view);
  if (statement.target.mapping.empty()) return;
  remove_aliasing(statement);
  Store* refreshed = nullptr;
  for (const Source& source : statement.sources) {
    if (source.refresh == nullptr || source.view.store.get() == refreshed) continue;
    refreshed = source.view.store.get();
    source.refresh(*refreshed, statement.sources);
  }
  LeafPlanner(statement, std::move(kernel)).run();
}

template <class Body>
class BodyKernel final : public LeafKernel {
 public:
  explicit BodyKernel(Body body) : body_(std::move(body)) {}
  void run(const Leaf& leaf) const override { body_(leaf); }

 private:
  Body body_;
};

[[gnu::noinline]] inline std::shared_ptr<LeafKernel> share(LeafKernel* kernel) {
  return std::shared_ptr<LeafKernel>(kernel);
}

/// Runs `body(const Leaf&)` for each leaf of the target.
template <class Body>
void for_each_leaf(LeafStatement statement, Body body) {
  statement.signature = mix(statement.signature, type_hash<Body>);
  run_leaves(std::move(statement), share(new BodyKernel<Body>(std::move(body))));
}

/// Both have one element type and shape. This is all the data movement of the library: the
/// mappings do the rolling, permuting and repeating, and the layouts the redistributing.
[[gnu::noinline]] inline void copy_values(const Selection& target, const Selection& source) {
  target.runtime().require_open();
  if (!target.same_as(source)) run_leaves(copy_statement(target, source), share(new CopyKernel));
}

}  // namespace hta::detail
