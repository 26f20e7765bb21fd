#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "hta/core/caches.hpp"
#include "hta/stencil/trapezoids.hpp"
#include "hta/stencil/wavefront.hpp"

namespace hta::detail {

/// Whether a rank finds every box that `footprint` reads of `view` in one stretch of its memory, or
/// in one for each tile. The answer is the same on all ranks.
inline bool can_tile_in_time(const Selection& view, const Footprint& footprint, int inner) {
  const Layout& layout = view.layout();
  if (!view.mapping().is_box() || layout.inner() != inner || state_of(view).external())
    return false;
  if (!layout.owners.empty() || (layout.cyclic && layout.ranks > 1) || layout.composite)
    return false;
  if (footprint.keeps_box() && !footprint.has_halo()) return true;
  for (int d = 0; d < layout.dims; ++d) {
    if (layout.tiles[d] > layout.grid[d] || Skew::depth(footprint[d]) > layout.shadow[d])
      return false;
  }
  return layout.exists.empty();
}

/// Runs the statements of a `fuse` block for as long as it lives.
///
/// It holds back runs of divisible statements and cuts them into bands. `Trapezoids` computes most
/// of a band, and then its statements are submitted as usual, messages and all, for what is left
/// along the seams. `Wavefront` orders those tasks, and the tasks of all other statements.
class FusedBlock final : public Fusion {
 public:
  explicit FusedBlock(Runtime& runtime) : runtime_(runtime), wavefront_(runtime) {
    runtime_.set_fusion(this);
  }

  FusedBlock(const FusedBlock&) = delete;
  FusedBlock& operator=(const FusedBlock&) = delete;
  ~FusedBlock() { runtime_.set_fusion(nullptr); }

  void begin(const LeafLoop& loop) override { wavefront_.begin(loop); }
  void place(Task& task, const Point& middle) override { wavefront_.place(task, middle); }

  bool defers(LeafStatement& statement, Shared<Kernels>& kernel) override {
    if (!is_worth_deferring(statement)) return false;
    const bool upset = upsets_ != runtime_.position().upsets;
    if (upset || priority_ != runtime_.priority() || deferred_.size() == most_deferred) catch_up();
    priority_ = runtime_.priority();
    upsets_ = runtime_.position().upsets;
    reserve_one(deferred_);
    mark_unwritten(state_of(statement.target));
    for (const Source& source : statement.sources) {
      if (is_write(source.access)) mark_unwritten(state_of(source.view));
    }
    deferred_.push_back({std::move(statement), std::move(kernel)});
    return true;
  }

  /// Two blocks of memory take turns, so that `U = f(U)` is tiled as `V = f(U); swap(U, V)` is.
  Selection exchange_memory(const LeafStatement& statement) override {
    if (!runtime_.guards().empty() || !is_worth_deferring(statement)) return {};
    ArrayState& array = state_of(statement.target);
    Selection spare = spare_for(array);
    for (DeferredLoop& loop : deferred_) {
      const auto follow = [&](Selection& view) {
        if (view.array() == spare.array()) {
          view = {statement.target.array(), view.mapping()};
        } else if (view.array().get() == &array) {
          view = {spare.array(), view.mapping()};
        }
      };
      follow(loop.statement.target);
      for (Source& source : loop.statement.sources) follow(source.view);
    }
    array.swap_contents(state_of(spare));
    mark_unwritten(array);
    for (ArrayState* each : {&array, &state_of(spare)}) each->wrote(array.layout().whole());
    return spare;
  }

  void catch_up() override {
    if (deferred_.empty()) return;
    List<DeferredLoop> loops = std::exchange(deferred_, {});
    if (upsets_ != runtime_.position().upsets) return;
    const std::uint64_t first = runtime_.position().statement + 1;
    const int priority = runtime_.priority();
    runtime_.set_priority(priority_);
    try {
      submit_all(loops);
    } catch (...) {
      if (upsets_ == runtime_.position().upsets) runtime_.cut_short(first);
      runtime_.set_priority(priority);
      tiles_ = nullptr;
      throw;
    }
    runtime_.set_priority(priority);
  }

  bool has_done(const Bindings& bindings, const Plan& plan, const Job& job) const override {
    if (tiles_ == nullptr) return false;
    if (bindings.loop == nullptr)
      return job.kernel == Job::copy && has_wrapped(bindings, plan, job);
    if (job.turn < 0) return false;
    AnyBox leaf = box_at(plan, plan.operands[job.operands.first].first_extent);
    const Point& first = tiles_->band().steps()[step_].operands[0].first;
    for (int d = 0; d < leaf.dims; ++d) {
      leaf.begin[d] -= first[d];
      leaf.end[d] -= first[d];
    }
    return is_done(step_, leaf);
  }

 private:
  static constexpr std::size_t most_deferred = 96;
  static constexpr std::size_t most_spares = 4;

  static bool has_leaves_of(const Selection& view, const Selection& target) {
    return view.layout().placement == target.layout().placement && view.layout().exists.empty() &&
           view.mapping().same_as(target.mapping());
  }

  bool is_worth_deferring(const LeafStatement& statement) const {
    const Layout& layout = statement.target.layout();
    if (!statement.divisible || statement.wait || !layout.exists.empty()) return false;
    if (!can_tile_in_time(statement.target, Footprint{}, layout.inner())) return false;
    index_t bytes = layout.whole().volume() * statement.target.array()->element();
    for (const Source& source : statement.sources) {
      if (!can_tile_in_time(source.view, source.footprint, layout.inner())) return false;
      if (is_write(source.access) && !has_leaves_of(source.view, statement.target)) return false;
      bytes =
          std::max(bytes, source.view.layout().whole().volume() * source.view.array()->element());
    }
    return runtime_.limits().cache_bytes > 0 || bytes / runtime_.ranks() >= 1 << 20;
  }

  /// A failure that drops the coming statements then poisons the array.
  void mark_unwritten(const ArrayState& array) const {
    array.block()->undefined_at = runtime_.position().statement + 1;
  }

  Selection spare_for(const ArrayState& array) {
    for (const Selection& spare : spares_) {
      const ArrayState& other = state_of(spare);
      if (other.hash() == array.hash() && other.type().hash == array.type().hash &&
          other.block()->constants == array.block()->constants &&
          (!array.layout().ruled || &other.layout() == &array.layout())) {
        return spare;
      }
    }
    if (spares_.size() == most_spares) spares_.clear();
    return spares_.push_back(make_twin(array, {.zeros = false, .charged = false}));
  }

  /// Few layers of a three-dimensional strip fit the second level, so it takes a little of the
  /// third. So does a flat strip where the second level is small.
  index_t cache_for(int dims) const {
    if (const std::size_t given = runtime_.limits().cache_bytes) return static_cast<index_t>(given);
    const index_t own = private_cache();
    if (dims < 3) return own < 1 << 20 ? cache_per_thread() / 2 : own;
    return std::clamp(cache_per_thread() / 4, own, 2 * own);
  }

  void submit_all(List<DeferredLoop>& loops) {
    List<TimedLoop> views;
    for (const DeferredLoop& loop : loops)
      views.push_back({&loop.statement.target, &loop.statement.sources});
    for (std::size_t next = 0; next < loops.size();) {
      const TimeTiles tiles({&views[next], views.end()}, runtime_.threads(),
                            cache_for(views[next].target->layout().dims), block_length);
      const std::span<DeferredLoop> band(&loops[next], std::max(tiles.band().statements(), 1));
      next += band.size();
      const auto outcome = tiles.band().statements() > 0 ? Trapezoids(runtime_, tiles, band).run()
                                                         : Trapezoids::Outcome::not_begun;
      if (outcome != Trapezoids::Outcome::not_begun) {
        submit_seams(tiles, band, outcome == Trapezoids::Outcome::done);
        continue;
      }
      for (DeferredLoop& loop : band) submit_leaves(loop.statement, std::move(loop.kernel), true);
    }
  }

  void submit_seams(const TimeTiles& tiles, std::span<DeferredLoop> band, bool sound) {
    tiles_ = sound ? &tiles : nullptr;
    for (step_ = 0; step_ < tiles.band().steps().size(); ++step_) {
      const int number = tiles.band().steps()[step_].statement;
      if (number == SkewedStep::wrap) continue;
      DeferredLoop& loop = band[number];
      List<AnyBox> done;
      for (int region = 0; region < tiles.regions().count(); ++region)
        done.push_back(tiles.regions().done(region, step_));
      submit_leaves(loop.statement,
                    share_kernels(new RemainderKernel(std::move(loop.kernel),
                                                      forms_of(loop.statement), done, sound)),
                    true);
    }
    tiles_ = nullptr;
  }

  AnyBox box_at(const Plan& plan, std::uint32_t first_extent) const {
    AnyBox box{tiles_->band().dims()};
    for (int d = 0; d < box.dims; ++d) {
      const Extent& axis = plan.extents[first_extent + d];
      box.begin[d] = axis.origin;
      box.end[d] = axis.origin + axis.size;
    }
    return box;
  }

  bool is_done(std::size_t step, const AnyBox& box) const {
    for (int region = 0; region < tiles_->regions().count(); ++region) {
      if (tiles_->regions().done(region, step).contains(box)) return true;
    }
    return false;
  }

  /// Whether a job refreshes only shadows that the band has refreshed since their array's last
  /// write.
  bool has_wrapped(const Bindings& bindings, const Plan& plan, const Job& job) const {
    const Operand& shadows = plan.operands[job.operands.first];
    const Geometry* array = bindings.arrays[shadows.slot];
    std::size_t last = step_;
    const auto writes = [&](const SkewedOperand& each) {
      return each.written && &tiles_->band().array(each.array) == array;
    };
    while (last > 0 && std::ranges::none_of(tiles_->band().steps()[last - 1].operands, writes))
      --last;
    if (last == 0 || tiles_->band().steps()[last - 1].statement != SkewedStep::wrap) return false;
    for (std::uint32_t k = shadows.pieces.first; k < shadows.pieces.end(); ++k) {
      // A box that is within the tile along the other axes lies beside it along this one.
      AnyBox rows = box_at(plan, plan.places[k].first_extent);
      rows.begin[shadows.inner] = 0;
      rows.end[shadows.inner] = 1;
      if (!is_done(last - 1, rows)) return false;
    }
    return true;
  }

  Runtime& runtime_;
  Wavefront wavefront_;
  List<Selection> spares_;
  List<DeferredLoop> deferred_;
  // What held when they were deferred.
  int priority_ = 0;
  std::uint64_t upsets_ = 0;
  // While a band's statements are being submitted.
  const TimeTiles* tiles_ = nullptr;
  std::size_t step_ = 0;
};

}  // namespace hta::detail
