#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "hta/fft/chunk.hpp"
#include "hta/fft/outlet.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/offers.hpp"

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

  const Selection& view() const { return sources[lead].view; }
};

/// Transforms the box of one block from `source` to `target`, which may be one object.
using BlockWork =
    std::function<void(const Region&, const Elements& source, const Elements& target)>;

/// Runs one pass: a task for each leaf of `blocks` on that leaf's owner, in rounds that bound what
/// is under way. A rank looks only at its own blocks and at those that meet its tiles.
class Sweep {
 public:
  /// `target` is a whole array without absent tiles, settled before and after. A source that
  /// shares elements with it is the same view.
  Sweep(const Input& input, const Selection& target, Layout blocks, int fast, bool whole_rows,
        BlockWork work)
      : target_(target),
        runtime_(target.runtime()),
        rank_(blocks.rank),
        job_(
            std::make_shared<Job>(Job{input.bind, input.lead, fast, whole_rows, std::move(work)})) {
    const Region nothing{rank_};
    statement_.target = make_array(runtime_, std::make_shared<Layout>(std::move(blocks)),
                                   target.store->type(), {.only = &nothing});
    statement_.sources = input.sources;
    statement_.packets = input.packets;
    for (int d = 0; d < rank_; ++d) cuts_[d] = view_leaves(layout(), statement_.target.mapping, d);
    if (runtime_.ranks() > 1) {
      const index_t share = target.box().volume() / runtime_.ranks() * target.store->type().size;
      rounds_ = std::clamp<index_t>(share / runtime_.limits().round_bytes, 1, 1024);
    }
  }

  [[gnu::noinline]] void run() {
    const std::vector<std::vector<Block>> rounds = list_blocks();
    std::uint64_t signature = target_.hash();
    std::vector<std::unique_ptr<Offers>> offers;
    bool repeats = false;
    for (const Source& source : statement_.sources) {
      signature = mix(signature, source.view.hash());
      repeats = repeats || source.view.mapping.bounds().volume() < source.view.box().volume();
      if (runtime_.ranks() == 1) continue;
      offers.push_back(std::make_unique<Offers>(statement_, source, cuts_, rounds_));
    }
    for (index_t round = 0; round < rounds_; ++round) {
      Statement step(runtime_, "fft", signature);
      Exchange exchange(step);
      for (const auto& each : offers) each->list(exchange, round);
      for (const Block& block : rounds[round]) {
        if (block.owner != step.rank()) continue;
        for (const Source& source : statement_.sources)
          exchange.bring(source.view, block.box, block.owner);
      }
      exchange.commit(/*keep_replicas=*/repeats);
      step.wrote(target_);
      for (const Block& block : rounds[round]) {
        if (block.owner == step.rank()) {
          submit(step, block.box);
        } else {
          Outlet::receive(step, *target_.store, block.box, block.owner);
        }
      }
    }
  }

 private:
  struct Block {
    Region box;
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

  const Layout& layout() const { return statement_.target.layout(); }

  /// By round and in row-major order, the blocks that this rank owns or that write to its tiles.
  std::vector<std::vector<Block>> list_blocks() const {
    std::vector<Part> owned[max_rank];
    std::vector<Part> met[max_rank];
    for (int d = 0; d < rank_; ++d) {
      cuts_[d].owned(layout(), runtime_.rank(), owned[d]);
      const Share share = target_.layout().share(d, runtime_.rank());
      for (index_t k = 0; k < share.count; ++k) {
        const Part tile = target_.layout().axes[d].tile(share.first + k * share.step);
        index_t x = met[d].empty() ? tile.begin : std::max(tile.begin, met[d].back().end);
        for (; x < tile.end; x = met[d].back().end) met[d].push_back(cuts_[d].at(x));
      }
    }
    std::map<index_t, Block> numbered;
    add_products(owned, numbered);
    add_products(met, numbered);
    std::vector<std::vector<Block>> rounds(rounds_);
    for (const auto& [number, block] : numbered) rounds[round_of(number, rounds_)].push_back(block);
    return rounds;
  }

  void add_products(const std::vector<Part>* parts, std::map<index_t, Block>& numbered) const {
    Point counts;
    for (int d = 0; d < rank_; ++d) counts[d] = std::ssize(parts[d]);
    for_each_point(counts, rank_, [&](const Point& k) {
      Region box{rank_};
      Point tile;
      index_t number = 0;
      for (int d = 0; d < rank_; ++d) {
        const Part& part = parts[d][k[d]];
        box.begin[d] = part.begin;
        box.end[d] = part.end;
        tile[d] = part.tile;
        number = number * cuts_[d].count() + part.ordinal;
      }
      numbered.try_emplace(number, Block{box, layout().owner(tile)});
    });
  }

  void submit(Statement& step, const Region& box) const {
    TaskBuilder task = step.task();
    task.add(statement_.target, box, Access::none);
    for (const Source& source : statement_.sources) task.add(source.view, box, Access::read);
    for (const PacketRef& packet : statement_.packets) task.read(packet);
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
  Runtime& runtime_;
  int rank_;
  std::shared_ptr<const Job> job_;
  /// Its target is an array without memory, whose leaves are the blocks.
  LeafStatement statement_{.name = "fft", .access = Access::none};
  ViewTiles cuts_[max_rank];
  index_t rounds_ = 1;
};

}  // namespace hta::detail::fourier
