#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "hta/plan/buffer_flow.hpp"
#include "hta/plan/builder.hpp"
#include "hta/plan/cut.hpp"
#include "hta/plan/offers.hpp"
#include "hta/plan/reuse_order.hpp"

namespace hta::detail {

/// Plans a loop over leaves that is free of aliasing. It lists the leaves that this rank owns and
/// those that use its tiles, and never looks at the rest.
class LeafPlanner {
 public:
  [[gnu::noinline]] LeafPlanner(PlanBuilder& plan, const LeafLoop& loop)
      : plan_(&plan), loop_(loop), target_(loop.target), dims_(target_.mapping().dims) {
    for (int d = 0; d < dims_; ++d) {
      leaves_[d] = view_leaves(target_.layout(), target_.mapping(), d);
      leaf_grid_[d] = leaves_[d].count();
      first_part_[d] = static_cast<index_t>(parts_.size());
      leaves_[d].owned(target_.layout(), plan.rank(), parts_);
      part_counts_[d] = static_cast<index_t>(parts_.size()) - first_part_[d];
    }
    operands_.reserve(loop.sources.size() + 1);
    cuts_.reserve((loop.sources.size() + 1) * parts_.size());
    add_operand(target_, Footprint{}, loop.access);
    const AffineRead* affine = nullptr;
    for (const Source& source : loop.sources) {
      // The operand of an affine source is only a place; its pieces follow all the others.
      source.affine ? add_operand(target_, Footprint{}, Access::none)
                    : add_operand(source.view, source.footprint, source.access);
      if (source.affine) affine = source.affine.get();
    }
    choose_rounds();
    list_leaves();
    if (affine != nullptr) indirect_.reset(affine->planner(loop, leaves_, rounds_));
    if (loop.order != TileOrder::rectangles && loop.sources.size() > 1 && own_.size() > 2)
      follow_reuse();
  }

  /// A plan takes some 400 bytes for each leaf. So a long loop that sends nothing is planned in
  /// parts, each when the last has been submitted; `run` plans only the first.
  std::size_t parts() const {
    const auto local = [&](const OperandCuts& each) { return each.aligned || ranks_ == 1; };
    const bool cut = own_.size() > 8 * part_leaves && std::ranges::all_of(operands_, local) &&
                     (!indirect_ || ranks_ == 1);
    return cut ? (own_.size() + part_leaves - 1) / part_leaves : 1;
  }

  [[gnu::noinline]] void plan_part(PlanBuilder& plan, std::size_t part) {
    plan_ = &plan;
    const int first_buffer = bind_buffers();
    const std::size_t end = std::min((part + 1) * part_leaves, own_.size());
    for (std::size_t index = part * part_leaves; index < end; ++index) add_own(index, first_buffer);
  }

  [[gnu::noinline]] void run() {
    for (std::size_t k = 1; k < operands_.size() && plan_->ranks() > 1; ++k) {
      if (operands_[k].aligned) continue;
      operands_[k].offers.reset(new Offers(loop_, loop_.sources[k - 1], leaves_, rounds_));
    }
    for (index_t round = 0; round < rounds_; ++round) {
      if (round > 0) plan_->next_round();
      plan_round(round);
    }
  }

 private:
  static constexpr std::size_t part_leaves = 4096;

  struct OperandCuts {
    const Selection* view;
    Access access;
    int halo_axes;
    /// Each leaf finds its part in a tile of its own rank, or in an absent one.
    bool aligned;
    /// The cuts of axis d start at `first_cut[d]`: one for each part along the target's axis
    /// `follows[d]`, or one for all if that is negative.
    std::size_t first_cut[max_dims];
    int follows[max_dims];
    Owned<Offers> offers{};
  };

  struct OwnLeaf {
    Point parts;  ///< Its position among this rank's parts along each axis.
    index_t number;
    index_t repeat;
  };

  const Part& part(int d, const Point& parts) const { return parts_[first_part_[d] + parts[d]]; }

  bool is_aligned(const Selection& view, const Footprint& footprint) const {
    const Layout& layout = view.layout();
    if (layout.placement != target_.layout().placement || !footprint.keeps_box() ||
        !view.mapping().same_as(target_.mapping())) {
      return false;
    }
    for (int d = 0; d < dims_; ++d) {
      const Reach& reach = footprint[d];
      const index_t depth = std::max(reach.before - reach.shift, reach.after + reach.shift);
      const bool stored = depth <= layout.shadow[view.mapping().axis(d)] &&
                          view.mapping().contiguous(d) && layout.exists.empty();
      if (reach.leaves_core() && !stored) return false;
    }
    return true;
  }

  [[gnu::noinline]] void add_operand(const Selection& view, const Footprint& footprint,
                                     Access access) {
    OperandCuts operand{&view, access, footprint.halo_axes, is_aligned(view, footprint), {}, {}};
    const bool may_be_pieces = !operand.aligned || access == Access::add ||
                               !view.layout().exists.empty() || view.layout().composite;
    for (int d = 0; d < view.mapping().dims; ++d) {
      const SourceAxis axis(view.layout(), view.mapping(), d, footprint[d]);
      const int along = footprint[d].kind == Reach::Kind::whole ? -1 : footprint.followed(d);
      operand.first_cut[d] = cuts_.size();
      operand.follows[d] = along;
      for (index_t k = 0; k < (along < 0 ? 1 : part_counts_[along]); ++k) {
        const Interval core = axis.core(along < 0 ? Part{} : parts_[first_part_[along] + k]);
        cuts_.push_back(home_cut(view.mapping(), d, axis, core));
        if (may_be_pieces) add_spans(cuts_.back(), axis, core, spans_);
      }
    }
    operands_.push_back(std::move(operand));
  }

  Cut cut(const OperandCuts& operand, const Point& parts) const {
    Cut result{operand.view, {}, &spans_, operand.halo_axes};
    for (int d = 0; d < operand.view->mapping().dims; ++d) {
      const int along = operand.follows[d];
      result.axes[d] = &cuts_[operand.first_cut[d] + (along < 0 ? 0 : parts[along])];
    }
    return result;
  }

  /// Bounds the messages in memory by assuming that unaligned sources travel whole.
  void choose_rounds() {
    if (plan_->ranks() == 1 || loop_.round_bytes == 0) return;
    index_t read = 0;
    index_t written = 0;
    bool read_once = true;
    for (std::size_t k = 1; k < operands_.size(); ++k) {
      const Source& source = loop_.sources[k - 1];
      if (source.affine) read += target_.box().volume() / ranks_ * source.view.array()->element();
      if (operands_[k].aligned || source.footprint.has_halo()) continue;
      // Each round would compress its leaves again, and the rounds depend on the ranks.
      if (is_write(source.access) && source.view.layout().compressor) return;
      (is_write(source.access) ? written : read) +=
          source.view.box().volume() / plan_->ranks() * source.view.array()->element();
      read_once = read_once && source.footprint.keeps_box() && !is_write(source.access);
    }
    const index_t most = std::clamp<index_t>(volume(leaf_grid_, dims_) / plan_->ranks(), 1, 256);
    rounds_ = std::clamp<index_t>(std::max(read, written) / static_cast<index_t>(loop_.round_bytes),
                                  1, most);
    keeps_replicas_ = loop_.keeps_replicas && !(read_once && rounds_ > 1);
  }

  [[gnu::noinline]] void list_leaves() {
    const Layout& layout = target_.layout();
    std::size_t uniform = SIZE_MAX;
    for_each_point(part_counts_, dims_, [&](const Point& parts) {
      Point tile;
      Point ordinal;
      index_t elements = 1;
      for (int d = 0; d < dims_; ++d) {
        tile[target_.mapping().axis(d)] = part(d, parts).tile;
        ordinal[d] = part(d, parts).ordinal;
        elements *= part(d, parts).end - part(d, parts).begin;
      }
      if (!layout.owners.empty() && layout.owner(tile) != plan_->rank()) return;
      OwnLeaf leaf{parts, linear(ordinal, leaf_grid_, dims_), 0};
      if (!layout.present(tile)) {
        has_absent_ = true;
        if (loop_.absent == Absent::skip) return;
        if (loop_.uniform && all_absent(parts)) {
          if (uniform != SIZE_MAX) return void(own_[uniform].repeat += elements);
          uniform = own_.size();
          leaf.repeat = elements;
        }
      }
      own_.push_back(leaf);
    });
  }

  [[gnu::cold]] void follow_reuse() {
    const std::optional<AffineMap> map = reuse_to_follow(loop_, ranks_);
    if (!map) return;
    List<std::pair<index_t, index_t>> order;
    for (const OwnLeaf& leaf : own_) {
      Point middle;
      for (int d = 0; d < dims_; ++d)
        middle[d] = (part(d, leaf.parts).begin + part(d, leaf.parts).end) / 2;
      order.push_back({reuse_position(*map, target_.box(), leaves_, middle), std::ssize(order)});
    }
    std::sort(order.begin(), order.end());
    const List<OwnLeaf> listed = std::exchange(own_, {});
    for (const auto& [position, index] : order) own_.push_back(listed[index]);
  }

  [[gnu::cold]] bool all_absent(const Point& parts) const {
    bool absent = true;
    for (std::size_t k = 1; absent && k < operands_.size(); ++k) {
      const Layout& layout = operands_[k].view->layout();
      if (layout.exists.empty()) return false;
      cut(operands_[k], parts).for_each_piece([&](const Piece& piece) {
        absent = absent && piece.boundary < 0 && !layout.present(piece.tile);
      });
    }
    return absent;
  }

  [[gnu::noinline]] void plan_round(index_t round) {
    plan_->plan().keeps_replicas = keeps_replicas_;
    plan_->plan().turns = static_cast<int>(own_.size());
    List<index_t> writers;
    for (const OperandCuts& operand : operands_) {
      const Selection& view = *operand.view;
      const bool written = is_write(operand.access);
      if (operand.offers) {
        operand.offers->for_each(round, [&](const Piece& piece, int rank, index_t number) {
          written ? void(writers.push_back(number))
                  : plan_->fetch(*view.array(), piece.tile, piece.box, rank);
        });
      }
      if (written) plan_->writes(view);
      if (round == 0 && operand.access == Access::overwrite && view.is_whole() &&
          (has_absent_ || (!operand.aligned && !view.layout().exists.empty()))) {
        plan_->job(plan_->rank(), Job::nothing)
            .local_job()
            .use_absent_tiles(*view.array(), Access::overwrite);
      }
    }
    if (indirect_ && ranks_ > 1) {
      List<index_t> numbers;
      for (const OwnLeaf& leaf : own_) {
        if (round_of(leaf.number, rounds_) == round) numbers.push_back(leaf.number);
      }
      indirect_->start_round(*plan_, round, std::move(numbers));
    }
    plan_->plan().partial = parts() > 1;
    if (parts() > 1) return plan_part(*plan_, 0);
    const int first_buffer = bind_buffers();
    // Both ends of a write-back take the leaves in the order of their numbers.
    std::make_heap(writers.begin(), writers.end(), std::greater<>());
    for (int colour = 0; colour < (loop_.alternates ? 2 : 1); ++colour) {
      for (std::size_t index = 0; index < own_.size(); ++index) {
        if (round_of(own_[index].number, rounds_) != round || colour_of(index) != colour) continue;
        add_writers_before(own_[index].number, writers);
        add_own(index, first_buffer);
      }
    }
    add_writers_before(open_end, writers);
    for (std::size_t k = 1; k < operands_.size() && ranks_ > WideTreeNode::arity && rounds_ == 1;
         ++k) {
      if (operands_[k].offers && !indirect_)
        relay_broadcast(*plan_, loop_, loop_.sources[k - 1], leaves_);
    }
  }

  /// Four leaves along a row stay together, since the processor prefetches into the next.
  int colour_of(std::size_t index) const {
    index_t sum = 0;
    for (int d = 0; loop_.alternates && d < dims_; ++d)
      sum += own_[index].parts[d] / (dims_ > 1 && d == target_.layout().inner() ? 4 : 1);
    return static_cast<int>(sum % 2);
  }

  /// Returns the number of the first.
  int bind_buffers() const {
    int first = 0;
    for (int k = 0; k < loop_.values + (loop_.contributes ? 1 : 0); ++k)
      first = plan_->bound(k).number - k;
    return first;
  }

  void add_own(std::size_t index, int first_buffer) const {
    const OwnLeaf& leaf = own_[index];
    plan_->job(plan_->rank(), 0, loop_.priority);
    for (int k = 0; k < loop_.values; ++k) plan_->read({first_buffer + k});
    if (loop_.contributes) plan_->use(BufferId{first_buffer + loop_.values}, Access::contribute);
    if (indirect_) indirect_->add_buffers(*plan_, leaf.number);
    for (const OperandCuts& operand : operands_)
      plan_->use(cut(operand, leaf.parts), operand.access);
    if (leaf.repeat > 0) plan_->local_job().keep_first_elements();
    plan_->local_job().set_turn(index, own_.size());
    Point begin;
    for (int d = 0; d < dims_; ++d) begin[d] = part(d, leaf.parts).begin;
    plan_->pass(LeafPosition{begin, leaf.number, static_cast<index_t>(index),
                             std::max<index_t>(leaf.repeat, 1)});
    if (indirect_) indirect_->add_operands(*plan_, leaf.number);
  }

  /// Takes from the heap `writers` the leaves of other ranks that come before leaf `end`.
  void add_writers_before(index_t end, List<index_t>& writers) const {
    for (index_t last = -1; !writers.empty() && writers[0] < end; writers.pop_back()) {
      std::pop_heap(writers.begin(), writers.end(), std::greater<>());
      if (std::exchange(last, writers.back()) != writers.back()) add_writer(last);
    }
  }

  [[gnu::noinline]] void add_writer(index_t number) const {
    Part parts[max_dims];
    Point tile;
    for (int d = dims_ - 1; d >= 0; number /= leaf_grid_[d--]) {
      parts[d] = leaves_[d][number % leaf_grid_[d]];
      tile[target_.mapping().axis(d)] = parts[d].tile;
    }
    plan_->job(target_.layout().owner(tile), 0);
    for (const Source& source : loop_.sources) {
      if (!is_write(source.access)) continue;
      AnyBox box{dims_};
      for (int d = 0; d < dims_; ++d) {
        const Interval core =
            SourceAxis(source.view.layout(), source.view.mapping(), d, source.footprint[d])
                .core(parts[d]);
        box.begin[d] = core.begin;
        box.end[d] = core.end;
      }
      plan_->use(source.view, box, source.access);
    }
  }

  PlanBuilder* plan_;
  int ranks_ = plan_->ranks();
  const LeafLoop& loop_;
  const Selection& target_;
  int dims_;
  ViewTiles leaves_[max_dims];
  Point leaf_grid_;
  List<Part> parts_;  ///< The leaves that this rank can own, axis after axis.
  Point first_part_;
  Point part_counts_;
  List<OperandCuts> operands_;
  List<AxisCut> cuts_;
  List<Span> spans_;
  List<OwnLeaf> own_;
  Owned<IndirectReads> indirect_;
  index_t rounds_ = 1;
  bool keeps_replicas_ = loop_.keeps_replicas;
  bool has_absent_ = false;
};

}  // namespace hta::detail
