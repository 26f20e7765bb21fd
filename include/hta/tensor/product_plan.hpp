#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hta/core/hash.hpp"
#include "hta/core/tree.hpp"
#include "hta/plan/key.hpp"
#include "hta/tensor/contraction_plan.hpp"
#include "hta/tensor/copy_plan.hpp"
#include "hta/tensor/product_jobs.hpp"

namespace hta::detail {

/// The target gains coefficient[term] x sign x the product, whose `labels` name the target's axes.
struct ProductUse {
  std::string labels;
  int term = 0;
  int sign = 1;
};

/// Turns a product into packing, multiplying and adding. It computes one of each set of blocks that
/// a set of axes or a spin flip relates, and adds it to every stored block that it stands for.
class ContractionPlanner {
 public:
  ContractionPlanner(const Labelled& left, const Labelled& right, const Labelled& target,
                     const std::vector<ProductUse>& uses, const PlanRanks& ranks)
      : shape_(left, right, uses.front().labels),
        target_(target),
        ranks_(ranks),
        owners_(target.layout->owners(ranks.count)) {
    for (const Space& space : target.layout->spaces()) twins_.push_back(spin_twins(space));
    if (left.layout->closed_shell() && right.layout->closed_shell()) {
      shape_.batch.find_twins();
      halves_rows_ = shape_.rows.find_twins() >= shape_.columns.find_twins();
    }
    for (const Labelled* operand : {&left, &right}) {
      if (operand == &right && right.slot == left.slot) break;
      plan_.packings.emplace_back().slot = operand->slot;
      sources_.push_back(&operand->layout->storage().owners(ranks.count));
    }
    uses_ = reordered(reordered(uses, shape_.rows), shape_.columns);
  }

  /// `first_rank` gets the first job: varying it spreads products that have few.
  ContractionPlan plan(const JobSize& size, int first_rank) && {
    std::vector<ProductJob> jobs;
    const auto is_twin = [](const BlockTuple* tuple) { return tuple->twin_order < 0; };
    for (Sector& sector : shape_.sectors()) {
      if (is_twin(sector.batch)) continue;
      if (sector.batch->twin_order == 0) {
        std::erase_if(halves_rows_ ? sector.rows : sector.columns, is_twin);
      }
      add_jobs(sector, size, jobs);
    }
    place_jobs(jobs, ranks_.count, first_rank);
    choose_trees(jobs);
    for (const ProductJob& job : jobs) add_multiplication(job);
    measure_waiting(plan_);
    keep_own_part(plan_, ranks_.rank);
    plan_.orders = static_cast<int>(shape_.summed.orders().size());
    return std::move(plan_);
  }

 private:
  /// Some tuples of a side, as one direction of a matrix.
  struct Strip {
    const IndexSide& side;
    const Tuples& tuples;
  };

  /// Each use once for each order of the side's packed labels.
  static std::vector<ProductUse> reordered(const std::vector<ProductUse>& uses,
                                           const IndexSide& side) {
    std::vector<ProductUse> result;
    for (const Symmetry& order : side.orders()) {
      for (ProductUse use : uses) {
        for (char& label : use.labels) {
          const std::size_t axis = side.labels().find(label);
          if (axis != std::string::npos) label = side.labels()[order.axes[axis]];
        }
        use.sign *= order.sign;
        result.push_back(std::move(use));
      }
    }
    return result;
  }

  /// The side with more labels runs fastest, since that makes the kernels' inner loops long.
  static MatrixStack stack(const ProductJob& job, Strip rows, Strip columns,
                           std::string_view stored) {
    const std::size_t down = rows.side.labels().size();
    const std::size_t across = columns.side.labels().size();
    const bool by_rows = down != across
                             ? down < across
                             : stored.empty() || has(columns.side.labels(), stored.back());
    return {job.batch->size, total_size(rows.tuples), total_size(columns.tuples), by_rows};
  }

  /// Calls `visit(walked labels, move, row tuple, column tuple)` for each block of a matrix, with
  /// `blocks_` set and the move complete but for its tile, strides and weight.
  template <class Visit>
  void for_each_part(const ProductJob& job, const MatrixStack& matrix, Strip rows, Strip columns,
                     const Visit& visit) {
    const std::string& layers = shape_.batch.labels();
    const std::string& outer = (matrix.by_rows ? rows : columns).side.labels();
    const std::string walked = layers + outer + (matrix.by_rows ? columns : rows).side.labels();
    BlockMove move{.patch = {},
                   .rows = static_cast<std::uint8_t>(layers.size()),
                   .columns = static_cast<std::uint8_t>(layers.size() + outer.size()),
                   .end = static_cast<std::uint8_t>(walked.size())};
    enter(shape_.batch, *job.batch);
    index_t top = 0;
    for (const BlockTuple* row : rows.tuples) {
      enter(rows.side, *row);
      index_t left = 0;
      for (const BlockTuple* column : columns.tuples) {
        enter(columns.side, *column);
        move.patch = matrix.patch_at(top, left);
        move.extents = extents_.get(walked);
        move.increasing = (matrix.by_rows ? row : column)->increasing << move.rows |
                          (matrix.by_rows ? column : row)->increasing << move.columns;
        move.diagonal = (matrix.by_rows ? row : column)->diagonal << move.rows |
                        (matrix.by_rows ? column : row)->diagonal << move.columns;
        visit(walked, move, *row, *column);
        left += column->size;
      }
      top += row->size;
    }
  }

  void enter(const IndexSide& side, const BlockTuple& tuple) {
    blocks_.set(side.labels(), tuple.blocks);
    extents_.set(side.labels(), tuple.extents);
  }

  /// Equal for equal panels, on whatever rank.
  PlanKey panel_key(const ProductJob& job, const Labelled& operand, Strip outer,
                    Strip inner) const {
    const std::string walked = shape_.batch.labels() + outer.side.labels() + inner.side.labels();
    PlanKey key("panel");
    for (const char letter : operand.layout->name()) key.add(letter);
    for (const char label : operand.labels) key.add(~walked.find(label));
    const Tuples batch{job.batch};
    for (const Strip& strip : {Strip{shape_.batch, batch}, outer, inner}) {
      key.add(strip.tuples.size()).add(strip.side.labels().size());
      for (const BlockTuple* tuple : strip.tuples) {
        key.add(tuple->increasing).add(tuple->diagonal);
        for (std::size_t d = 0; d < strip.side.labels().size(); ++d) key.add(tuple->blocks[d]);
      }
    }
    return key;
  }

  int packing_of(const Labelled& operand) const {
    return operand.slot == plan_.packings[0].slot ? 0 : 1;
  }

  /// Calls `visit(tile)` for those of one operand of a job, some several times.
  template <class Visit>
  void for_each_tile(const ProductJob& job, const Labelled& operand, Strip own, Strip summed,
                     const Visit& visit) {
    enter(shape_.batch, *job.batch);
    for (const BlockTuple* row : own.tuples) {
      enter(own.side, *row);
      for (const BlockTuple* column : summed.tuples) {
        enter(summed.side, *column);
        const BlockSources sources = operand.layout->sources(blocks_.get(operand.labels));
        for (int k = 0; k < sources.count; ++k) visit(sources.parts[k].tile);
      }
    }
  }

  /// A tensor that lies on far fewer ranks than read it travels down trees. This rank must then
  /// know who else reads the tiles that it reads.
  void choose_trees(const std::vector<ProductJob>& jobs) {
    const index_t readers = std::min<index_t>(std::ssize(jobs), ranks_.count);
    for (std::size_t k = 0; k < sources_.size(); ++k)
      plan_.packings[k].relayed = WideTreeNode::pays(std::ssize(sources_[k]->runs), readers);
    for (const ProductJob& job : jobs) {
      for (std::size_t k = 0; job.rank == ranks_.rank && k < 2 * job.chunks.size(); ++k) {
        const Labelled& operand = k % 2 == 0 ? shape_.left : shape_.right;
        const int packing = packing_of(operand);
        if (!plan_.packings[packing].relayed) continue;
        for_each_tile(
            job, operand,
            k % 2 == 0 ? Strip{shape_.rows, job.rows} : Strip{shape_.columns, job.columns},
            {shape_.summed, job.chunks[k / 2]}, [&](int tile) {
              read_here_.insert({sources_[packing], tile});
            });
      }
    }
  }

  /// Both operands are packed as (their own indices) x (the summed ones). One of them `halves` the
  /// summed diagonals.
  int add_panel(const ProductJob& job, const Labelled& operand, Strip own, Strip summed,
                bool halves) {
    OperandPanel panel;
    panel.shape = stack(job, own, summed, operand.labels);
    panel.packing = packing_of(operand);
    PlanKey key = panel.shape.by_rows ? panel_key(job, operand, own, summed)
                                      : panel_key(job, operand, summed, own);
    key.add(!halves ? 0 : panel.shape.by_rows ? 1 : 2);
    // A product of a tensor with itself may see one panel both ways round.
    const std::uint64_t content =
        mix(key.hash(), 2 * panel.packing + (panel.shape.by_rows ? 1 : 0));
    const auto [entry, added] =
        panel_of_.try_emplace({content, job.rank}, int(plan_.panels.size()));
    if (added) {
      Packing& packing = plan_.packings[panel.packing];
      packing.key = mix(mix(packing.key, key.hash()), job.rank);
      panel.share = share_of(job.rank);
      panel.end = packing.shares[panel.share] += panel.weight();
      if (job.rank == ranks_.rank) {
        panel.place = packing.own_panels++;
        for_each_part(job, panel.shape, own, summed,
                      [&](const std::string& walked, const BlockMove& move, const BlockTuple&,
                          const BlockTuple& inner) {
                        pack(operand, walked, move, halves ? halved(inner.diagonal) : 1, panel);
                      });
      } else {
        const auto [tiles, is_new] = tiles_of_.try_emplace(content);
        const auto note = [&, &found = tiles->second, owners = sources_[panel.packing]](int tile) {
          if (owners->rank_of[tile] == ranks_.rank || read_here_.contains({owners, tile}))
            position_in(found, tile);
        };
        if (is_new) for_each_tile(job, operand, own, summed, note);
        panel.tiles = tiles->second;
      }
      plan_.panels.push_back(std::move(panel));
    }
    ++plan_.panels[entry->second].uses;
    return entry->second;
  }

  int share_of(int rank) {
    const auto [entry, added] = share_of_.try_emplace(rank, int(plan_.ranks.size()));
    if (added) {
      plan_.ranks.push_back(rank);
      for (Packing& packing : plan_.packings) packing.shares.push_back(0);
    }
    return entry->second;
  }

  static float halved(unsigned diagonal) {
    return 1.0F / static_cast<float>(1 << std::popcount(diagonal));
  }

  void pack(const Labelled& operand, const std::string& walked, BlockMove move, float weight,
            OperandPanel& panel) {
    const BlockSources sources = operand.layout->sources(blocks_.get(operand.labels));
    for (int k = 0; k < sources.count; ++k) {
      const BlockSource& source = sources.parts[k];
      move.tile = position_in(panel.tiles, source.tile);
      move.set_strides(label_strides(walked, operand.labels, source.strides));
      move.weight = weight * static_cast<float>(source.sign);
      move.adds = k > 0;
      panel.moves.push_back(move);
    }
    ++panel.blocks;
  }

  void add_multiplication(const ProductJob& job) {
    const Strip rows{shape_.rows, job.rows};
    const Strip columns{shape_.columns, job.columns};
    Multiplication step{job.rank, stack(job, rows, columns, uses_.front().labels), {}, {}};
    for (const Tuples& chunk : job.chunks) {
      step.panels.push_back(add_panel(job, shape_.left, rows, {shape_.summed, chunk}, false));
      step.panels.push_back(add_panel(job, shape_.right, columns, {shape_.summed, chunk},
                                      !shape_.summed.pairs().empty()));
    }
    for_each_part(job, step.result, rows, columns,
                  [&](const std::string& walked, const BlockMove& move, const BlockTuple& row,
                      const BlockTuple& column) {
                    const bool by_rows = step.result.by_rows;
                    const ResultBlock piece{move.patch,
                                            {job.batch->size, (by_rows ? row : column).size,
                                             (by_rows ? column : row).size}};
                    add_block(walked, move, piece, false, step);
                    if (job.batch->twin_order > 0 || (halves_rows_ ? row : column).twin_order > 0) {
                      add_block(walked, move, piece, true, step);
                    }
                  });
    index_t elements = step.result.size();
    for (const int panel : step.panels) elements += plan_.panels[panel].shape.size();
    plan_.multiplications.add(std::move(step), elements);
  }

  /// Adds a block of the result, or its twin, to the target once for each use.
  void add_block(const std::string& walked, BlockMove move, const ResultBlock& piece, bool twin,
                 Multiplication& step) {
    const BlockLayout& layout = *target_.layout;
    for (const ProductUse& use : uses_) {
      AxisValues block = blocks_.get(use.labels);
      for (int d = 0; twin && d < layout.dims(); ++d) block[d] = twins_[d][block[d]];
      if (!layout.allows(block)) fail_forbidden_block({shape_.left, shape_.right}, target_, block);
      const int tile = layout.tile_of(block);
      if (tile < 0 || (step.rank != ranks_.rank && owners_.rank_of[tile] != ranks_.rank)) continue;
      Contribution& contribution = contribution_to(owners_.rank_of[tile], step);
      move.patch = contribution.rank == step.rank ? piece.from : ship(piece, contribution);
      move.tile = position_in(contribution.tiles, tile);
      move.set_strides(label_strides(walked, use.labels, layout.strides(block)));
      move.term = use.term;
      move.weight = halved(move.diagonal) * static_cast<float>(use.sign);
      if (contribution.rank == ranks_.rank) contribution.moves.push_back(move);
    }
  }

  static Contribution& contribution_to(int rank, Multiplication& step) {
    for (Contribution& contribution : step.contributions) {
      if (contribution.rank == rank) return contribution;
    }
    step.contributions.emplace_back().rank = rank;
    return step.contributions.back();
  }

  /// Where the owner finds a piece. One that it uses several times travels once.
  static DensePatch ship(ResultBlock piece, Contribution& contribution) {
    if (contribution.pieces.empty() ||
        contribution.pieces.back().from.offset != piece.from.offset) {
      piece.to = std::exchange(contribution.size, contribution.size + piece.shape.size());
      contribution.pieces.push_back(piece);
    }
    DensePatch patch = piece.shape.patch_at(0, 0);
    patch.offset = contribution.pieces.back().to;
    return patch;
  }

  ProductShape shape_;
  Labelled target_;
  PlanRanks ranks_;
  const TileOwners& owners_;
  std::vector<const TileOwners*> sources_;                 ///< By packing.
  std::set<std::pair<const TileOwners*, int>> read_here_;  ///< Of the tiles that go down trees.
  /// Of other ranks' panels, by their content: the tiles that concern this rank.
  std::map<std::uint64_t, std::vector<int>> tiles_of_;
  std::vector<std::vector<int>> twins_;
  std::vector<ProductUse> uses_;
  bool halves_rows_ = true;
  ByLabel blocks_;
  ByLabel extents_;
  std::map<std::pair<std::uint64_t, int>, int> panel_of_;  ///< By content and rank.
  std::map<int, int> share_of_;
  ContractionPlan plan_;
};

}  // namespace hta::detail
