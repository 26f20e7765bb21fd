#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "hta/fft/chunk.hpp"
#include "hta/fft/outlet.hpp"
#include "hta/runtime/leaf_planner.hpp"

namespace hta::detail::fourier {

/// What a pass reads: an array's own elements, or an elementwise expression.
struct Input {
  std::vector<Source> sources{};
  std::vector<PacketRef> packets{};
  /// The source that stands for the input's layout.
  std::size_t lead = 0;
  /// Empty unless it is an expression: gives the formula for the elements of one block, in rows
  /// along an axis, which are asked for whole or in parts.
  std::function<Formula(const Leaf&, int axis, bool whole_rows)> bind{};
  /// The formula calls a user's function that must not outlast the statement.
  bool wait = false;

  const Selection& view() const { return sources[lead].view; }
};

/// Transforms the box of one block from `source` to `target`, which may be one object.
using BlockWork =
    std::function<void(const Region&, const Elements& source, const Elements& target)>;

/// One pass, as a per-leaf statement whose leaves are the blocks. A rank looks only at its own
/// blocks and at those that meet its tiles.
class Sweep final : public Scatter {
 public:
  /// `target` is a whole array without absent tiles, settled before and after. A source that
  /// shares elements with it is the same view.
  Sweep(const Input& input, const Selection& target, Layout blocks, int fast, bool whole_rows,
        BlockWork work)
      : target_(target),
        job_(std::make_shared<Job>(Job{input.bind, input.lead, fast, whole_rows, std::move(work)})),
        statement_{.name = "fft",
                   .signature = target.hash(),
                   .access = Access::none,
                   .sources = input.sources,
                   .packets = input.packets,
                   .wait = input.wait,
                   .keep_replicas = std::ranges::any_of(input.sources, repeats)} {
    const Region nothing{blocks.rank};
    statement_.target = make_array(target.runtime(), std::make_shared<Layout>(std::move(blocks)),
                                   target.store->type(), {.only = &nothing});
    list_writers();
  }

  void run() const { LeafPlanner(statement_, nullptr, this).run(); }

  index_t bytes_per_rank() const override {
    return target_.box().volume() / target_.runtime().ranks() * target_.store->type().size;
  }

  void submit(Statement& step, TaskBuilder& task, const Region& box) const override {
    const auto outlet = std::make_shared<const Outlet>(task, *target_.store, box);
    const bool in_place =
        !job_->bind && statement_.sources[0].view.same_as(target_) && outlet->is_local();
    task.submit([job = job_, outlet, box, in_place](Frame& frame) {
      const Elements target = outlet->open(frame);
      if (in_place) return job->work(box, target, target);
      job->work(box, source_elements(*job, frame, box), target);
    });
    outlet->send(step);
  }

  void receive(Statement& step, index_t round, index_t rounds) const override {
    step.wrote(target_);
    for (const Block& block : writers_) {
      if (round_of(block.number, rounds) != round) continue;
      Outlet::receive(step, *target_.store, block.box, block.owner);
    }
  }

 private:
  struct Block {
    Region box;
    index_t number;
    int owner;
  };

  /// What the tasks share. It holds no array.
  struct Job {
    decltype(Input::bind) bind;
    std::size_t lead;
    int fast;
    bool whole_rows;
    BlockWork work;
  };

  static bool repeats(const Source& source) {
    return source.view.mapping.bounds().volume() < source.view.box().volume();
  }

  void list_writers() {
    const Layout& blocks = statement_.target.layout();
    const int me = target_.runtime().rank();
    std::vector<Part> met[max_rank];
    Point counts;
    for (int d = 0; d < blocks.rank; ++d) {
      const Share share = target_.layout().share(d, me);
      for (index_t k = 0; k < share.count; ++k) {
        const Part tile = target_.layout().axes[d].tile(share.first + k * share.step);
        index_t x = met[d].empty() ? tile.begin : std::max(tile.begin, met[d].back().end);
        for (; x < tile.end; x = met[d].back().end) met[d].push_back(blocks.axes[d].leaf_at(x));
      }
      counts[d] = std::ssize(met[d]);
    }
    for_each_point(counts, blocks.rank, [&](const Point& k) {
      Region box{blocks.rank};
      Point tile;
      index_t number = 0;
      for (int d = 0; d < blocks.rank; ++d) {
        const Part& part = met[d][k[d]];
        box.begin[d] = part.begin;
        box.end[d] = part.end;
        tile[d] = part.tile;
        number = number * blocks.axes[d].count(blocks.leaf_level()) + part.ordinal;
      }
      if (const int owner = blocks.owner(tile); owner != me)
        writers_.push_back({box, number, owner});
    });
  }

  static Elements source_elements(const Job& job, Frame& frame, const Region& box) {
    Elements source;
    const int slot = static_cast<int>(job.lead) + 1;
    if (job.bind) {
      source.formula = job.bind({frame, box.begin, 0, 0, 1}, job.fast, job.whole_rows);
      if (frame.slot(slot).pieces > 1 || frame.slot(slot).element != frame.slot(0).element)
        return source;
    }
    frame.for_each_piece(slot, [&](const Point& at, const Point& shape, const Strided& memory) {
      Chunk& chunk = source.chunks.emplace_back(Chunk{box, memory});
      for (int d = 0; d < box.rank; ++d) {
        chunk.box.begin[d] += at[d];
        chunk.box.end[d] = chunk.box.begin[d] + shape[d];
      }
    });
    return source;
  }

  const Selection& target_;
  std::shared_ptr<const Job> job_;
  /// Its target is an array without memory, whose leaves are the blocks.
  LeafStatement statement_;
  /// In row-major order, the blocks of other ranks that may write to this rank's tiles.
  std::vector<Block> writers_;
};

}  // namespace hta::detail::fourier
