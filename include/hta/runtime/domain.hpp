#pragma once

#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hta/runtime/for_each_leaf.hpp"
#include "hta/runtime/statement.hpp"

// Containment domains: preserve, run, check, and restore.

namespace hta::detail {

/// Keeps what one array held when a domain began. A leaf is copied just before its first write,
/// by its owner alone; an array that is first overwritten whole just keeps its old memory.
class Preserver final : public WriteGuard {
 public:
  explicit Preserver(std::shared_ptr<Store> store)
      : store_(std::move(store)),
        outer_(store_->guard),
        version_(store_->version()),
        is_saved_(store_->block()->cells.size()) {
    store_->guard = this;
  }

  Preserver(const Preserver&) = delete;
  Preserver& operator=(const Preserver&) = delete;
  ~Preserver() { store_->guard = outer_; }

  const std::shared_ptr<Store>& store() const { return store_; }

  void before_write(Batch& batch, const LocalTile& tile, const Cell& cell) override {
    if (outer_ != nullptr) outer_->before_write(batch, tile, cell);
    const index_t number = &cell - store_->block()->cells.data();
    if (old_ || is_saved_[number] != 0) return;
    reserve_one(saved_);
    Saved saved{&tile, leaf_box(tile, number), make_packet()};
    saved.packet->expected = saved.box.volume() * store_->type().size;
    TaskBuilder task(store_->runtime(), batch, Task::Kind::kernel, 0);
    task.use(*store_, tile, saved.box, Access::read).write(saved.packet);
    task.submit([move = mover(saved)](Frame& frame) {
      move(frame.allocate(*move.packet, move.packet->expected), true);
    });
    saved_.push_back(std::move(saved));
    is_saved_[number] = 1;
  }

  bool wants_old_memory() const override { return !old_ && store_->version() == version_; }

  /// The leaves that were not saved are still as they were in `old`.
  void replaced(const std::shared_ptr<Store>& old) override {
    if (outer_ != nullptr) outer_->replaced(old);
    if (!old_) old_ = old;
  }

  /// Collective. One statement of local tasks: a rank that left the body early has preserved less
  /// than the others, or in another way.
  void restore() {
    const Selection whole{store_, {store_->layout().shape, store_->layout().rank}};
    const Statement statement(store_->runtime(), "restore");
    statement.wrote(whole);
    for (std::size_t k = 0; old_ && k < store_->tiles().size(); ++k) copy_old(statement, k);
    statement.task().use_holes(*store_, Access::overwrite).submit([](Frame&) {});
    for (const Saved& saved : saved_) {
      TaskBuilder task = statement.task();
      task.use(*store_, *saved.tile, saved.box, Access::overwrite).read(saved.packet);
      task.submit([move = mover(saved)](Frame&) { move(move.packet->data(), false); });
    }
  }

 private:
  struct Saved {
    const LocalTile* tile;
    Region box;
    PacketRef packet;
  };

  /// Copies a leaf to or from a dense buffer.
  struct Mover {
    Strided leaf;
    Point shape;
    Packet* packet;
    int rank;
    int inner;
    index_t element;

    void operator()(std::byte* buffer, bool outwards) const {
      const Strided dense{buffer, dense_strides(shape, rank, inner)};
      copy_strided(outwards ? dense : leaf, outwards ? leaf : dense, shape, rank, element);
    }
  };

  /// Leaf by leaf, so that poison in one does not spread.
  void copy_old(const Statement& statement, std::size_t k) const {
    const LocalTile& to = store_->tiles()[k];
    const LocalTile& from = old_->tiles()[k];
    const Layout& layout = store_->layout();
    Point leaves = to.cells;
    for (int d = 0; d < layout.rank; ++d) leaves[d] -= layout.ghosts[d] > 0 ? 2 : 0;
    for_each_point(leaves, layout.rank, [&](Point cell) {
      for (int d = 0; d < layout.rank; ++d) cell[d] += layout.ghosts[d] > 0 ? 1 : 0;
      const Region box = leaf_box(to, to.first_cell + linear(cell, to.cells, layout.rank));
      TaskBuilder task = statement.task();
      task.use(*old_, from, box, Access::read).use(*store_, to, box, Access::overwrite);
      task.submit([move = mover({&to, box, {}}), old = old_->address(from, box.begin)](Frame&) {
        copy_strided(move.leaf, {old, move.leaf.stride}, move.shape, move.rank, move.element);
      });
    });
  }

  Mover mover(const Saved& saved) const {
    return {{store_->address(*saved.tile, saved.box.begin), saved.tile->stride},
            saved.box.shape(),
            saved.packet.get(),
            saved.box.rank,
            store_->layout().inner(),
            store_->type().size};
  }

  Region leaf_box(const LocalTile& tile, index_t cell) const {
    const Layout& layout = store_->layout();
    Region box{layout.rank};
    index_t rest = cell - tile.first_cell;
    for (int d = layout.rank - 1; d >= 0; rest /= tile.cells[d--]) {
      const Part leaf =
          layout.axes[d].nth(layout.leaf_level(), tile.first_leaf[d] + rest % tile.cells[d]);
      box.begin[d] = leaf.begin;
      box.end[d] = leaf.end;
    }
    return box;
  }

  std::shared_ptr<Store> store_;
  WriteGuard* outer_;
  std::uint64_t version_;
  std::vector<char> is_saved_;  ///< By dependence record.
  std::vector<Saved> saved_;
  std::shared_ptr<Store> old_;
};

/// An array that a domain preserves. `handle` is the `HTA`'s own selection, which a swap changes.
struct Contained {
  Selection view;
  Selection* handle;
};

class Domain {
 public:
  Domain(Runtime& runtime, std::vector<Contained> arrays)
      : runtime_(runtime), arrays_(std::move(arrays)) {
    for (const Contained& array : arrays_) {
      if (&array.view.runtime() != &runtime)
        fail("contain() was given an array of another context");
    }
    // Not `wait`, which would free the memory that the last domain left for this one. The
    // preservers come first, so that every rank is inside the domain once the ranks have agreed.
    for (const Contained& array : arrays_)
      preservers_.list.push_back(std::make_unique<Preserver>(array.view.store));
    int& depth = runtime.attachment<Depth>().value;
    if (const Poison earlier = runtime.agree(plain_wait).poison) throw TaskError(earlier->message);
    level_ = ++depth;
  }

  Domain(const Domain&) = delete;
  Domain& operator=(const Domain&) = delete;

  ~Domain() {
    if (runtime_.open()) --runtime_.attachment<Depth>().value;
  }

  /// `attempt` runs the body and returns what the check says.
  void run(int retries, FunctionRef<bool()> attempt) {
    for (int attempts = 1;; ++attempts) {
      try_once(attempt);
      Verdict verdict = runtime_.agree(level_);
      const Poison poison = verdict.poison;
      // Ranks that are still inside the body have just been told to leave it.
      while (verdict.lowest == level_ && verdict.highest > level_) verdict = runtime_.agree(level_);
      if (!poison) return;
      // Others have left the program or an enclosing domain, so nobody can retry this one.
      if (verdict.lowest < level_) throw TaskError(poison->message);
      as_call(runtime_, "contain()", [&] { restore(); });
      if (attempts > retries) {
        throw TaskError(text("contain() gave up after ", attempts,
                             attempts == 1 ? " attempt: " : " attempts: ", poison->message));
      }
    }
  }

 private:
  struct Depth {
    int value = 0;
  };

  /// They end in reverse, since each restores the guard that it found.
  struct Preservers {
    ~Preservers() {
      while (!list.empty()) list.pop_back();
    }
    std::vector<std::unique_ptr<Preserver>> list;
  };

  /// Whatever goes wrong on this rank becomes a failure that all ranks will learn of.
  void try_once(FunctionRef<bool()> attempt) {
    Batch here;
    here.name = "contain";
    try {
      if (!attempt() && !runtime_.dry()) fail("the check failed");
    } catch (...) {
      // An alarm is the effect of another rank's failure, which is the one to report.
      here.statement = runtime_.stopped() ? never : runtime_.position().statement + 1;
      runtime_.failures().raise_current(here);
    }
  }

  void restore() {
    for (const auto& preserver : preservers_.list) preserver->restore();
    // Swaps among the named arrays are undone; an array swapped with another gets the values.
    for (const Contained& array : arrays_) {
      for (const Contained& other : arrays_) {
        if (array.handle != nullptr && other.handle != nullptr &&
            other.handle->store == array.view.store) {
          std::swap(*array.handle, *other.handle);
        }
      }
    }
    for (Contained& array : arrays_) {
      if (array.handle == nullptr || array.handle->store == array.view.store) continue;
      if (!array.handle->store || array.handle->mapping.shape != array.view.mapping.shape) {
        fail(
            "contain() cannot restore an array that its body moved, or swapped with one of another "
            "shape; name both");
      }
      copy_values(*array.handle, array.view);
    }
  }

  Runtime& runtime_;
  std::vector<Contained> arrays_;
  Preservers preservers_;
  int level_ = 0;
};

}  // namespace hta::detail
