#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>

#include "hta/core/hash.hpp"
#include "hta/runtime/cut.hpp"
#include "hta/runtime/runtime.hpp"
#include "hta/runtime/store.hpp"
#include "hta/runtime/task_builder.hpp"

namespace hta::detail {

/// One step of the program, which every rank constructs whether or not it has work in it. It may
/// wait for the window when it begins, never later. Check arguments before; do not nest two.
class Statement {
 public:
  /// For work that some ranks may do and others not, such as arithmetic on futures.
  struct Local {};

  /// `name` is a literal. `signature` hashes the operands, so that diverged ranks are noticed.
  Statement(Runtime& runtime, const char* name, std::uint64_t signature = 0)
      : runtime_(runtime), batch_(runtime.begin(name, true, mix(hash_text(name), signature))) {}

  Statement(Runtime& runtime, const char* name, Local)
      : runtime_(runtime), batch_(runtime.begin(name, false, 0)) {}

  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  /// After an exception, what its kernels refer to may be about to go, so it waits for them.
  [[gnu::noinline]] ~Statement() {
    if (batch_.kernels > 0 && std::uncaught_exceptions() > exceptions_) finish_kernels();
    runtime_.end(batch_);
  }

  Runtime& runtime() const { return runtime_; }
  Batch& batch() const { return batch_; }
  int rank() const { return runtime_.rank(); }
  int ranks() const { return runtime_.ranks(); }

  /// Higher priorities run first; the default is 0.
  TaskBuilder task(int priority = 0) const {
    return {runtime_, batch_, Task::Kind::kernel, priority};
  }

  void keep(const std::shared_ptr<const void>& object) const { detail::keep(batch_, object); }

  /// Counts memory that its tasks will allocate against the window.
  void charge(std::size_t bytes) const { runtime_.graph().charge(batch_, bytes); }

  /// Every rank says what the statement writes, after its exchanges.
  void wrote(Store& store, const Region& box) const {
    if (store.external()) batch_.external = true;
    store.wrote(box);
  }

  void wrote(const Selection& view) const {
    if (view.mapping.empty()) return;
    // Only replicas and shadows care which elements.
    const bool mirrored = runtime_.ranks() > 1 || !view.store->fresh.empty();
    wrote(*view.store, mirrored ? view.mapping.bounds() : Region{});
  }

  /// Two ranks match their packets by the order of these calls. Poison travels in their place.
  void send(const PacketRef& packet, int to) { runtime_.network()->send(*this, packet, to); }
  PacketRef receive(int from, std::size_t expected = 0) {
    return runtime_.network()->receive(*this, from, expected);
  }

  /// Waits for this rank's tasks of the statement, transfers aside. Submit nothing after it.
  void finish_kernels() const { wait_for(batch_.kernels, 0); }

  /// The same with its transfers: for a blocking call, after which the program may be away.
  void finish() const { wait_for(batch_.pending, 1); }

 private:
  [[gnu::noinline]] void wait_for(const std::size_t& count, std::size_t goal) const {
    if (count == goal) return;
    if (runtime_.network() != nullptr) runtime_.network()->planned(batch_.statement);
    runtime_.work_until([&] { return count == goal; });
  }

  Runtime& runtime_;
  Batch& batch_;
  int exceptions_ = std::uncaught_exceptions();
};

/// Brings boxes of arrays to the ranks that read them. The reader and the owners make the same
/// calls, in any order; other ranks may too. After `commit`, tasks can `add` those boxes. Each
/// peer gets few messages, and nothing that it still has.
class Exchange {
 public:
  static constexpr int everyone = -1;

  explicit Exchange(Statement& statement)
      : statement_(statement), network_(statement.runtime().network()) {}

  /// A box of one top-level tile, in the array's indices.
  [[gnu::noinline]] void bring(Store& store, const Point& tile, const Region& box, int to) {
    if (network_ == nullptr || !store.layout().present(tile)) return;
    const int me = statement_.rank();
    const int owner = store.layout().owner(tile);
    if (owner != me) {
      if (to == me || to == everyone) network_->list({false, owner, &store, tile, box});
    } else if (to == everyone) {
      for (int peer = 0; peer < statement_.ranks(); ++peer) bring(store, tile, box, peer);
    } else if (to != me) {
      network_->list({true, to, &store, tile, box});
    }
  }

  /// Nothing travels if `to` holds all of the cut in one tile and its ghosts.
  [[gnu::noinline]] void bring(const Cut& cut, int to) {
    if (Fragment home; cut.home(home) && holds(cut.selection->layout(), home.tile, to)) return;
    cut.for_each_fragment([&](const Fragment& fragment) {
      if (fragment.boundary < 0) bring(*cut.selection->store, fragment.tile, fragment.box, to);
    });
  }

  /// A box of a view, in its own indices.
  [[gnu::noinline]] void bring(const Selection& view, const Region& box, int to) {
    if (network_ != nullptr) bring(BoxCut(view, box).with_spans(), to);
  }

  static bool holds(const Layout& layout, const Point& tile, int who) {
    return layout.owner(tile) == who && layout.present(tile);
  }

  /// Without `keep_replicas`, later statements must fetch the boxes again.
  void commit(bool keep_replicas = true) {
    if (network_ != nullptr) network_->commit(statement_, keep_replicas);
  }

 private:
  Statement& statement_;
  Network* network_;
};

}  // namespace hta::detail
