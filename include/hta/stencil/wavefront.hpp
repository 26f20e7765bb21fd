#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "hta/core/caches.hpp"
#include "hta/plan/leaf_loop.hpp"
#include "hta/runtime/runtime.hpp"

namespace hta::detail {

/// Orders the tasks of a `fuse` block for as long as it lives.
///
/// Statements are grouped into bands, whose tasks start together. Among the ready tasks of a band,
/// the leaf nearest to the array's start goes first, whatever its statement. The dependences then
/// keep each statement just behind the one before it, which is a skewed wavefront for any reach,
/// boundary or change of grid. Work that waits for another rank or for the far side of a periodic
/// array is passed by, and filled in when it is ready.
///
/// A band ends when its front would outgrow the cache, or when the statements move to a grid of
/// another size, so that a multigrid level is one band. A few statements left over stay in the band
/// before them, since a band of their own would cost a whole trip through memory. Each thread has a
/// region of its own, and all start at once: side by side in one front if the leaves divide evenly,
/// else in several fronts.
class Wavefront {
 public:
  explicit Wavefront(Runtime& runtime) : runtime_(runtime) { runtime_.graph().hold(true); }

  Wavefront(const Wavefront&) = delete;
  Wavefront& operator=(const Wavefront&) = delete;

  ~Wavefront() {
    runtime_.graph().hold(false);
    runtime_.graph().release();
  }

  void begin(const LeafLoop& statement) {
    const Layout& layout = statement.target.layout();
    const int last = layout.dims - 1;
    sweep_ = extent_on_rank(layout, layout.axis_in_memory(0));
    across_ = extent_on_rank(layout, layout.axis_in_memory(std::min(1, last)));
    // Threads that share a front need equal work, or one runs ahead and loses its data.
    const int threads = runtime_.threads();
    const index_t leaves = last == 0 ? 1 : across_.leaves;
    columns_ =
        leaves >= index_t{4} * threads ? threads : std::gcd(threads, static_cast<int>(leaves));

    // A front holds one layer of leaves of each statement's target, and about one of its sources.
    const index_t layer = statement.target.box().volume() / volume(layout.grid, layout.dims) /
                          sweep_.leaves * statement.target.array()->element();
    const index_t bytes = 2 * layer / columns_;
    index_t grid = elements(statement.target);
    for (const Source& source : statement.sources) grid = std::max(grid, elements(source.view));

    const Mark here{runtime_.graph().serial(), ++step_, front_bytes_};
    if (front_bytes_ <= cache_bytes_) fitting_ = here;
    front_bytes_ += bytes;
    if (step_ == max_steps || grid / 2 > grid_ || grid_ / 2 > grid) {
      open_band(here);
      grid_ = grid;
    } else if (front_bytes_ > cache_bytes_ + cache_bytes_ / 4) {
      open_band(fitting_.step > 0 ? fitting_ : here);
    }
  }

  void place(Task& task, const Point& leaf) {
    const std::uint64_t position =
        sweep_.part(leaf, max_layers) * max_columns + across_.part(leaf, max_columns);
    task.order = first_key_ + position * max_steps + step_;
    const int fronts = runtime_.threads() / columns_;
    task.lane =
        static_cast<int>(sweep_.part(leaf, fronts) * columns_ + across_.part(leaf, columns_));
  }

 private:
  // The digits of an order key.
  static constexpr std::uint64_t max_layers = 1 << 24;
  static constexpr std::uint64_t max_columns = 1 << 8;
  static constexpr std::uint64_t max_steps = 1 << 8;

  /// The stretch of one axis of an array in which this rank's tiles lie.
  struct Stretch {
    int axis = 0;
    index_t begin = 0;
    index_t length = 1;
    index_t leaves = 1;  ///< On an average rank.

    /// Which of `parts` equal parts holds this point.
    std::uint64_t part(const Point& middle, std::uint64_t parts) const {
      const double fraction =
          static_cast<double>(middle[axis] - begin) / static_cast<double>(length);
      return std::min(static_cast<std::uint64_t>(fraction * static_cast<double>(parts)), parts - 1);
    }
  };

  /// A place in the band, just before a statement.
  struct Mark {
    std::uint64_t serial = 0;
    std::uint64_t step = 0;
    index_t front_bytes = 0;
  };

  /// Starts the tasks before `mark`, and makes a new band of those after it.
  void open_band(Mark mark) {
    const std::uint64_t key = runtime_.graph().reserve_order(max_steps * max_columns * max_layers);
    runtime_.graph().release_through(mark.serial, key - first_key_ - mark.step);
    first_key_ = key;
    step_ -= mark.step;
    front_bytes_ -= mark.front_bytes;
    fitting_ = {};
  }

  Stretch extent_on_rank(const Layout& layout, int axis) const {
    const Share share = layout.share(axis, runtime_.rank());
    if (share.count == 0) return {axis};
    const Axis& cuts = layout.axes[axis];
    const index_t begin = cuts.tile(share.first).begin;
    const index_t end = cuts.tile(share.first + (share.count - 1) * share.step).end;
    return {axis, begin, end - begin, ceil_div(cuts.count(layout.leaf_level()), layout.grid[axis])};
  }

  static index_t elements(const Selection& view) { return view.layout().whole().volume(); }

  Runtime& runtime_;
  index_t cache_bytes_ = cache_per_thread();

  // The band.
  std::uint64_t first_key_ = 0;
  std::uint64_t step_ = max_steps - 1;  ///< So that the first statement opens one.
  index_t grid_ = 0;
  index_t front_bytes_ = 0;
  Mark fitting_;  ///< Before the first statement that does not fit the cache.

  // The statement.
  Stretch sweep_;
  Stretch across_;
  int columns_ = 1;
};

}  // namespace hta::detail
