#pragma once

#include <algorithm>
#include <cstdint>

#include "hta/core/function_ref.hpp"
#include "hta/executor/context.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/runtime.hpp"
#include "hta/runtime/statement.hpp"

namespace hta {
namespace detail {

/// Orders the tasks of a `fuse` block for as long as it lives.
///
/// Statements are grouped into bands, whose tasks start together. Among the ready tasks of a band,
/// the leaf nearest to the array's start goes first, whatever its statement. The dependences then
/// keep each statement just behind the one before it, which is a skewed wavefront for any reach,
/// boundary or change of grid. Work that waits for another rank or for the far side of a periodic
/// array is passed by, and filled in when it is ready.
class Wavefront final : public Fusion {
 public:
  explicit Wavefront(Runtime& runtime) : runtime_(runtime) {
    runtime_.set_fusion(this);
    runtime_.graph().hold(true);
  }

  Wavefront(const Wavefront&) = delete;
  Wavefront& operator=(const Wavefront&) = delete;

  ~Wavefront() {
    runtime_.set_fusion(nullptr);
    runtime_.graph().hold(false);
    runtime_.graph().release();
  }

  void begin(const LeafStatement& statement) override {
    index_t grid = elements(statement.target);
    for (const Source& source : statement.sources) grid = std::max(grid, elements(source.view));
    // The front keeps a layer of each statement's target and about one of its sources.
    front_bytes_ += 2 * layer_bytes_;
    const bool other_grid = grid > 2 * grid_ || grid_ > 2 * grid;
    if (other_grid || ++step_ == max_steps || front_bytes_ + 2 * layer_bytes_ > cache_bytes_) {
      runtime_.graph().release();
      first_key_ = runtime_.graph().reserve_order(max_steps * places * rows);
      grid_ = grid;
      step_ = 0;
      front_bytes_ = 0;
    }
    layout_ = &statement.target.layout();
    element_ = statement.target.store->type().size;
    layer_bytes_ = 0;
  }

  void place(Task& task, const Region& leaf, const Region& /*top_level_tile*/) override {
    const int last = leaf.rank - 1;
    const int sweep = layout_->column_major ? last : 0;
    const int across = layout_->column_major ? std::max(last - 1, 0) : std::min(last, 1);
    if (layer_bytes_ == 0) first_layer_ = leaf.begin[sweep];
    if (leaf.begin[sweep] == first_layer_) layer_bytes_ += leaf.volume() * element_;
    const std::uint64_t where =
        position(leaf, sweep, rows) * places + position(leaf, across, places);
    task.order = first_key_ + where * max_steps + step_;
    task.lane = 0;
  }

 private:
  static constexpr std::uint64_t max_steps = 1 << 8;
  static constexpr std::uint64_t places = 1 << 8;
  static constexpr std::uint64_t rows = 1 << 24;

  static index_t elements(const Selection& view) { return view.layout().whole().volume(); }

  std::uint64_t position(const Region& leaf, int axis, std::uint64_t scale) const {
    return static_cast<std::uint64_t>(static_cast<double>(leaf.begin[axis]) /
                                      static_cast<double>(layout_->shape[axis]) *
                                      static_cast<double>(scale));
  }

  Runtime& runtime_;
  index_t cache_bytes_ = 16 << 20;

  // The band.
  std::uint64_t first_key_ = 0;
  std::uint64_t step_ = 0;
  index_t grid_ = 0;
  index_t front_bytes_ = 0;

  // The statement.
  const Layout* layout_ = nullptr;
  index_t element_ = 0;
  index_t first_layer_ = 0;
  index_t layer_bytes_ = 0;
};

[[gnu::noinline]] inline void run_fused(Runtime& runtime, FunctionRef<void()> block) {
  runtime.require_open();
  if (runtime.fusion() != nullptr) return block();
  {
    const Wavefront wavefront(runtime);
    block();
  }
  // Its end starts the transfers that were held, and on the serial executor all the work.
  const Statement last(runtime, "fuse", Statement::Local{});
}

}  // namespace detail

/// Runs the statements of `block` with the same results as without `fuse`, but interleaves their
/// leaves so that data is used again while it is in cache. Nothing in the block may wait for a
/// result: `get`, `gather` and `wait` throw.
template <class Block>
void fuse(Context& ctx, Block&& block) {
  detail::run_fused(runtime_of(ctx), [&] { block(); });
}

}  // namespace hta
