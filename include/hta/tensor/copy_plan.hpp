#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hta/tensor/block_move.hpp"
#include "hta/tensor/labelled.hpp"
#include "hta/tensor/rounds.hpp"

namespace hta::detail {

/// The ranks that share a plan, and the one that it is made for. A plan keeps only that rank's
/// tasks and transfers.
struct PlanRanks {
  int rank = 0;
  int count = 1;
};

/// A tile of one of a statement's tensors.
struct SlotTile {
  int slot = 0;
  int tile = 0;

  friend bool operator==(const SlotTile&, const SlotTile&) = default;
};

/// A term of one tensor: a permutation, a diagonal, a trace or a partial sum.
struct CopyTerm {
  Labelled source;
  int term = 0;
};

/// Adds all such terms to a run of the target's tiles, on their owner.
struct CopyTask {
  TileRun run;
  std::vector<SlotTile> reads;  ///< Of another rank's task, only those that this rank owns.
  std::vector<std::vector<BlockMove>> moves;  ///< For each tile of the run, if it is this rank's.
};

/// A move that walks `summed` as layers, then the target's labels in the order of its tile.
inline BlockMove copy_move(const Labelled& target, const AxisValues& block, int summed) {
  const int dims = target.layout->dims();
  const int row_axes = std::max(dims - 2, 0);
  const index_t row_stride = row_axes > 0 ? target.layout->strides(block)[row_axes - 1] : 0;
  return {.patch = {.row_stride = row_stride},
          .adds = true,
          .rows = static_cast<std::uint8_t>(summed),
          .columns = static_cast<std::uint8_t>(summed + row_axes),
          .end = static_cast<std::uint8_t>(summed + dims)};
}

/// Appends a term's moves to those of the target's tiles, with `tile` a tile of the source.
inline void add_copy_moves(const Labelled& target, const CopyTerm& term,
                           std::vector<std::vector<std::pair<int, BlockMove>>>& moves) {
  const Labelled& source = term.source;
  const std::string summed = labels_not_in(source.labels, target.labels);
  const std::string walked = summed + target.labels;
  ByLabel blocks;
  ByLabel extents;
  for_each_block(spaces_of(walked, {source}), [&](const AxisValues& choice) {
    blocks.set(walked, choice);
    const AxisValues from = blocks.get(source.labels);
    if (!source.layout->allows(from)) return;
    const AxisValues to = blocks.get(target.labels);
    if (!target.layout->allows(to)) fail_forbidden_block({source}, target, to);
    const int tile = target.layout->tile_of(to);
    if (tile < 0) return;
    BlockMove move = copy_move(target, to, static_cast<int>(summed.size()));
    extents.set(source.labels, source.layout->extents(from));
    move.extents = extents.get(walked);
    move.term = term.term;
    const BlockSources sources = source.layout->sources(from);
    for (int k = 0; k < sources.count; ++k) {
      move.strides = label_strides(walked, source.labels, sources.parts[k].strides);
      move.tile = sources.parts[k].tile;
      move.weight = static_cast<float>(sources.parts[k].sign);
      moves[tile].emplace_back(source.slot, move);
    }
  });
}

/// One task for each run of the target's tiles, even one that no term reaches.
inline Rounds<CopyTask> plan_copy(const Labelled& target, const std::vector<CopyTerm>& terms,
                                  const PlanRanks& ranks) {
  std::vector<std::vector<std::pair<int, BlockMove>>> moves(target.layout->tiles().size());
  std::map<int, const BlockLayout*> sources;
  for (const CopyTerm& term : terms) {
    add_copy_moves(target, term, moves);
    sources[term.source.slot] = &term.source.layout->storage();
  }
  Rounds<CopyTask> tasks;
  for (const TileRun& run : target.layout->owners(ranks.count).runs) {
    CopyTask task{run, {}, {}};
    const bool own = run.rank == ranks.rank;
    index_t elements = 0;
    for (int tile = run.begin; tile < run.end; ++tile) {
      if (own) task.moves.emplace_back();
      for (auto [slot, move] : moves[tile]) {
        const BlockLayout* layout = sources.at(slot);
        elements += layout->volume(layout->tiles()[move.tile]);
        if (!own && layout->owners(ranks.count).rank_of[move.tile] != ranks.rank) continue;
        move.tile = position_in(task.reads, {slot, move.tile});
        if (own) task.moves.back().push_back(move);
      }
    }
    tasks.add(std::move(task), elements);
  }
  tasks.keep_if(
      [&](const CopyTask& task) { return task.run.rank == ranks.rank || !task.reads.empty(); });
  return tasks;
}

}  // namespace hta::detail
