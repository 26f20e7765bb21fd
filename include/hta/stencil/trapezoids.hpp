#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "hta/plan/builder.hpp"
#include "hta/plan/time_tiles.hpp"
#include "hta/runtime/array_state.hpp"
#include "hta/runtime/bindings.hpp"
#include "hta/runtime/prefetcher.hpp"
#include "hta/stencil/leaf_parts.hpp"

namespace hta::detail {

/// A statement of a `fuse` block that has not been submitted yet.
struct DeferredLoop {
  LeafStatement statement;
  Shared<Kernels> kernel;
};

/// Computes the outer tiles of a band, in one task each. It sends nothing, so each rank decides on
/// its own what to do this way.
class Trapezoids {
 public:
  enum class Outcome { not_begun, done, broken };

  Trapezoids(Runtime& runtime, const TimeTiles& tiles, std::span<const DeferredLoop> loops)
      : runtime_(runtime), tiles_(tiles), band_(tiles.band()), loops_(loops), dims_(band_.dims()) {
    for (const SkewedStep& step : band_.steps()) {
      Prepared& each = steps_.push_back(Prepared{});
      for (int d = 0; d < dims_; ++d) each.breaks[d] = band_.breaks(step, d);
      if (step.statement != SkewedStep::wrap)
        each.forms = forms_of(loops[step.statement].statement);
      for (const SkewedOperand& operand : step.operands) note_use(step, operand);
    }
  }

  /// Returns when they have run. They do not begin if an operand is poisoned, since only the
  /// statements' own tasks spread and clear poison leaf by leaf.
  Outcome run() const {
    if (!run_regions(Access::read, [](int, const Frame&) {})) return Outcome::not_begun;
    const auto compute = [this](int region, Frame& frame) { run_region(region, frame); };
    return run_regions(Access::update, compute) ? Outcome::done : Outcome::broken;
  }

 private:
  struct Prepared {
    List<OperandForm> forms;
    List<index_t> breaks[max_dims];
  };

  struct Array {
    Selection view;
    bool written = false;
    bool wrapped = false;
    /// The step and the operand that are the first to use it, furthest ahead if there are several.
    std::size_t first_step = 0;
    const SkewedOperand* first_use = nullptr;
    std::optional<LocalTile> only_tile{};  ///< If all its memory has that one's strides.
  };

  void note_use(const SkewedStep& step, const SkewedOperand& operand) {
    if (operand.array >= std::ssize(arrays_)) arrays_.resize(operand.array + 1);
    Array& array = arrays_[operand.array];
    if (step.statement == SkewedStep::wrap) return void(array.wrapped = true);
    const LeafStatement& statement = loops_[step.statement].statement;
    const auto k = &operand - step.operands.data();
    const std::size_t number = &step - band_.steps().data();
    const int outer = statement.target.layout().axis_in_memory(0);
    if (array.first_use == nullptr) array.first_step = number;
    if (array.first_use == nullptr ||
        (array.first_step == number &&
         operand.footprint[outer].shift > array.first_use->footprint[outer].shift))
      array.first_use = &operand;
    array.view = k == 0 ? statement.target : statement.sources[k - 1].view;
    array.written = array.written || operand.written;
    const Geometry& geometry = *array.view.array();
    if (geometry.joined() || (geometry.tile_count() == 1 && geometry.layout().exists.empty()))
      array.only_tile = geometry.tile(0);
  }

  /// Whether `work` has run to its end on every region. `access` is to what the band writes.
  bool run_regions(Access access, FunctionRef<void(int, Frame&)> work) const {
    List<char> finished(tiles_.regions().count(), runtime_.dry() ? 1 : 0);
    Bindings bindings{
        .runtime = runtime_, .name = "fuse", .wait = Bindings::Wait::kernels, .local = true};
    const auto kernel = [&](Frame& frame) {
      const int region = frame.take<int>();
      work(region, frame);
      finished[region] = 1;
    };
    // Kernels of two types are timed apart.
    bindings.kernels = access == Access::read ? kernel_table(kernel, kernel) : kernel_table(kernel);
    for (const Array& array : arrays_) bindings.add(array.view);
    for (const DeferredLoop& loop : loops_)
      bindings.buffers.append(loop.statement.buffers.begin(), loop.statement.buffers.end());
    submit(bindings, [&](PlanBuilder& plan) {
      List<BufferId> values;
      for (int k = 0; k < std::ssize(bindings.buffers); ++k) values.push_back(plan.bound(k));
      for (int region = 0; region < tiles_.regions().count(); ++region) {
        plan.job(plan.rank(), 0)
            .pass(region)
            .local_job()
            .set_turn(region, tiles_.regions().count());
        for (const BufferId value : values) plan.read(value);
        for (int k = 0; k < std::ssize(arrays_); ++k) use(plan.local_job(), region, k, access);
      }
    });
    return std::find(finished.begin(), finished.end(), 0) == finished.end();
  }

  void use(JobWriter& job, int region, int number, Access access) const {
    const Geometry& array = band_.array(number);
    const AnyBox box = tiles_.regions().part(region, number);
    List<RecordUse> uses;
    array.layout().for_each_owned(array.rank(), box, [&](const Point& index) {
      const std::optional<LocalTile> tile = array.find(index);
      if (!tile) return;
      AnyBox part = common_box(box, tile->box);
      array.collect(*tile, part, {0, 0, arrays_[number].written ? access : Access::read}, uses);
      for (int side = 0; arrays_[number].wrapped && side < 2; ++side) {
        const int inner = array.layout().inner();
        part.begin[inner] = side == 0 ? -1 : tile->box.end[inner];
        part.end[inner] = part.begin[inner] + 1;
        array.collect(*tile, part, {0, 0, access}, uses);
      }
    });
    for (const RecordUse& each : uses) job.use_record(array, each.record, each.access);
  }

  /// The memory of an array from one element on, which may be a shadow. An absent tile is `zeros`.
  Strided memory(int number, const Point& element, std::byte* zeros = nullptr) const {
    const ArrayState& array = state_of(arrays_[number].view);
    const auto within = [&](const LocalTile& tile) {
      return Strided{array.block()->data + array.offset(tile, element), tile.stride};
    };
    if (arrays_[number].only_tile) return within(*arrays_[number].only_tile);
    if (const auto tile = array.find(array.layout().tile_at(element))) return within(*tile);
    Strided row{zeros};
    row.stride[array.layout().inner()] = 1;
    return row;
  }

  /// As long as a row of any absent tile.
  std::byte* row_of_zeros(Frame& frame) const {
    index_t bytes = 0;
    for (const Array& array : arrays_) {
      const Layout& layout = array.view.layout();
      for (index_t t = 0; !layout.exists.empty() && t < layout.tiles[layout.inner()]; ++t) {
        const Part tile = layout.axes[layout.inner()].tile(t);
        bytes = std::max(bytes, (tile.end - tile.begin) * array.view.array()->element());
      }
    }
    return bytes == 0 ? nullptr
                      : static_cast<std::byte*>(std::memset(frame.scratch(bytes), 0, bytes));
  }

  void run_region(int region, Frame& frame) const {
    const int inner = band_.inner();
    Prefetcher ahead;
    List<Prefetcher::Run> runs;
    BoxRunner runner(frame, inner, dims_ > 1 ? &ahead : nullptr);
    std::byte* const zeros = row_of_zeros(frame);
    tiles_.for_each_tile(region, [&](const List<AnyBox>& tile, const List<AnyBox>& next) {
      runs.clear();
      for (int number = 0; number < std::ssize(arrays_); ++number)
        list_new_rows(number, next, runs);
      index_t rows = 1;
      for (std::size_t k = 0; k < tile.size(); ++k) {
        if (!tile[k].empty() && !steps_[k].forms.empty())
          rows += tile[k].volume() / tile[k].extent(inner);
      }
      ahead = Prefetcher(runs.data(), runs.size(), rows);
      for (std::size_t k = 0; k < tile.size(); ++k) {
        if (!tile[k].empty()) run_step(k, tile[k], runner, zeros);
      }
    });
  }

  void run_step(std::size_t k, const AnyBox& piece, BoxRunner& runner, std::byte* zeros) const {
    const SkewedStep& step = band_.steps()[k];
    if (step.statement == SkewedStep::wrap) return wrap(step.operands[0].array, piece);
    const auto operand = [&](std::size_t number, Point at) {
      for (int d = 0; d < dims_; ++d) at[d] += step.operands[number].first[d];
      return memory(step.operands[number].array, at, zeros);
    };
    const auto& kernel = static_cast<const LeafKernel&>(*loops_[step.statement].kernel);
    for_each_unbroken(steps_[k], piece, 0, [&](const AnyBox& box) {
      runner.run(kernel, steps_[k].forms, box, operand);
    });
  }

  /// Appends about those rows of an array that `tile` is the first of its strip to touch.
  void list_new_rows(int number, const List<AnyBox>& tile, List<Prefetcher::Run>& runs) const {
    const Array& array = arrays_[number];
    const AnyBox& box = tile[array.first_step];
    if (!array.only_tile || box.empty()) return;
    const Geometry& geometry = band_.array(number);
    const int inner = geometry.layout().inner();
    Point first;
    Point shape;
    for (int d = 0; d < dims_; ++d) {
      const Reach& reach = array.first_use->footprint[d];
      const Interval read = read_for(reach, box.begin[d], box.end[d]);
      const index_t known = d == dims_ - 1 - inner ? reach.before + reach.after : 0;
      first[d] = array.first_use->first[d] + read.begin + known;
      shape[d] = read.end - read.begin - known;
    }
    const Strided rows = memory(number, first);
    const index_t bytes = std::exchange(shape[inner], 1) * geometry.element();
    for_each_point(shape, dims_, [&](const Point& at) {
      runs.push_back({rows.at(at, dims_, geometry.element()), bytes});
    });
  }

  void for_each_unbroken(const Prepared& step, const AnyBox& box, int d,
                         FunctionRef<void(const AnyBox&)> visit) const {
    while (d < dims_ && step.breaks[d].empty()) ++d;
    if (d == dims_) return visit(box);
    const List<index_t>& breaks = step.breaks[d];
    const index_t* next = std::upper_bound(breaks.begin(), breaks.end(), box.begin[d]);
    for (AnyBox part = box; part.begin[d] < box.end[d]; part.begin[d] = part.end[d]) {
      part.end[d] = next == breaks.end() ? box.end[d] : std::min(*next++, box.end[d]);
      for_each_unbroken(step, part, d + 1, visit);
    }
  }

  /// Refreshes the shadows at both ends of some whole rows.
  void wrap(int number, const AnyBox& rows) const {
    const Layout& layout = band_.array(number).layout();
    const index_t element = band_.array(number).element();
    const int inner = layout.inner();
    const index_t length = layout.shape[inner];
    const Strided first = memory(number, rows.begin);
    Point shape = rows.shape();
    shape[inner] = 1;
    const auto copy = [&](index_t to, index_t from) {
      copy_strided({first.data + to * element, first.stride},
                   {first.data + from * element, first.stride}, shape, dims_, element);
    };
    const bool mirrors = layout.edges[inner] == Edge::mirror;
    for (index_t k = 0; k < layout.shadow[inner]; ++k) {
      copy(-1 - k, mirrors ? k : length - 1 - k);
      copy(length + k, mirrors ? length - 1 - k : k);
    }
    if (!layout.ruled) return;
    Segment along[max_dims];
    for (int d = 0; d < dims_; ++d) along[d] = {0, shape[d], rows.begin[d]};
    for (const index_t begin : {-layout.shadow[inner], length}) {
      along[inner] = {0, layout.shadow[inner], begin};
      BoundaryRules(layout, state_of(arrays_[number].view).type(), along)
          .apply({first.data + begin * element, first.stride});
    }
  }

  Runtime& runtime_;
  const TimeTiles& tiles_;
  const Band& band_;
  std::span<const DeferredLoop> loops_;
  int dims_;
  List<Prepared> steps_;
  List<Array> arrays_;
};

}  // namespace hta::detail
