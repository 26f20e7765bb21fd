#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "hta/runtime/cut.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/offers.hpp"
#include "hta/runtime/statement.hpp"

namespace hta::detail {

/// For a statement whose leaves write to tiles of other ranks, which no `Source` may. It takes the
/// place of the kernel.
class Scatter {
 public:
  /// About how much of what is written lies on one rank.
  virtual index_t bytes_per_rank() const = 0;
  /// Completes the task of one of this rank's leaves, which has its operands, and submits it.
  virtual void submit(Statement& step, TaskBuilder& task, const Region& leaf) const = 0;
  /// Takes in what other ranks' leaves write here: those whose `round_of` is `round`.
  virtual void receive(Statement& step, index_t round, index_t rounds) const = 0;

 protected:
  ~Scatter() = default;
};

/// Expands a per-leaf statement, free of aliasing, into this rank's tasks and transfers: it
/// computes the leaves it owns, sends what other ranks' leaves read, and never looks at the rest.
class LeafPlanner {
 public:
  [[gnu::noinline]] LeafPlanner(const LeafStatement& statement, std::shared_ptr<LeafKernel> kernel,
                                const Scatter* scatter = nullptr)
      : statement_(statement),
        target_(statement.target),
        runtime_(target_.runtime()),
        rank_(target_.mapping.rank),
        kernel_(std::move(kernel)),
        scatter_(scatter) {
    for (int d = 0; d < rank_; ++d) {
      leaves_[d] = view_leaves(target_.layout(), target_.mapping, d);
      leaf_grid_[d] = leaves_[d].count();
      first_part_[d] = static_cast<index_t>(parts_.size());
      leaves_[d].owned(target_.layout(), runtime_.rank(), parts_);
      part_counts_[d] = static_cast<index_t>(parts_.size()) - first_part_[d];
    }
    operands_.reserve(statement.sources.size() + 1);
    cuts_.reserve((statement.sources.size() + 1) * parts_.size());
    add_operand(target_, Footprint{}, statement.access);
    for (const Source& source : statement.sources) {
      add_operand(source.view, source.footprint, source.access);
    }
    choose_rounds();
    list_jobs();
  }

  [[gnu::noinline]] void run() {
    if (kernel_) kernel_->prepare(static_cast<index_t>(jobs_.size()));
    std::uint64_t signature = statement_.signature;
    std::vector<std::unique_ptr<Offers>> offers;
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      signature = mix(signature, operands_[k].view->hash());
      if (operands_[k].aligned || runtime_.ranks() == 1) continue;
      offers.push_back(
          std::make_unique<Offers>(statement_, statement_.sources[k - 1], leaves_, rounds_));
    }
    for (index_t round = 0; round < rounds_; ++round) {
      Statement step(runtime_, statement_.name, signature);
      if (!offers.empty()) {
        Exchange exchange(step);
        for (const auto& each : offers) each->list(exchange, round);
        list_needs(exchange, round);
        exchange.commit(keep_replicas_);
      }
      if (scatter_ != nullptr) scatter_->receive(step, round, rounds_);
      submit(step, round);
    }
  }

 private:
  struct Operand {
    const Selection* view;
    Access access;
    int halo_axes;
    /// Each leaf finds its part in a tile of its own rank, or in an absent one.
    bool aligned;
    /// The cuts of axis d start at `first_cut[d]`: one for each part along the target's axis
    /// `follows[d]`, or one for all if that is negative.
    std::size_t first_cut[max_rank];
    int follows[max_rank];
  };

  struct Job {
    Point parts;  ///< Its position among this rank's parts along each axis.
    index_t number;
    index_t repeat;
  };

  const Part& part(int d, const Point& parts) const { return parts_[first_part_[d] + parts[d]]; }

  bool is_aligned(const Selection& view, const Footprint& footprint) const {
    const Layout& layout = view.layout();
    if (layout.placement != target_.layout().placement || !footprint.keeps_box() ||
        !view.mapping.same_as(target_.mapping)) {
      return false;
    }
    for (int d = 0; d < rank_; ++d) {
      const Reach& reach = footprint[d];
      const index_t depth = std::max(reach.before - reach.shift, reach.after + reach.shift);
      const bool stored = depth <= layout.ghosts[view.mapping.axis(d)] &&
                          view.mapping.contiguous(d) && layout.exists.empty();
      if (reach.leaves_core() && !stored) return false;
    }
    return true;
  }

  [[gnu::noinline]] void add_operand(const Selection& view, const Footprint& footprint,
                                     Access access) {
    Operand operand{&view, access, footprint.halo_axes, is_aligned(view, footprint), {}, {}};
    const bool may_be_pieces = !operand.aligned || !view.layout().exists.empty();
    for (int d = 0; d < view.mapping.rank; ++d) {
      const SourceAxis axis(view.layout(), view.mapping, d, footprint[d]);
      const int along = footprint[d].kind == Reach::Kind::whole ? -1 : footprint.followed(d);
      operand.first_cut[d] = cuts_.size();
      operand.follows[d] = along;
      for (index_t k = 0; k < (along < 0 ? 1 : part_counts_[along]); ++k) {
        const Interval core = axis.core(along < 0 ? Part{} : parts_[first_part_[along] + k]);
        cuts_.push_back(home_cut(view.mapping, d, axis, core));
        if (may_be_pieces) add_spans(cuts_.back(), axis, core, spans_);
      }
    }
    operands_.push_back(operand);
  }

  Cut cut(const Operand& operand, const Point& parts) const {
    Cut result{operand.view, {}, &spans_, operand.halo_axes};
    for (int d = 0; d < operand.view->mapping.rank; ++d) {
      const int along = operand.follows[d];
      result.axes[d] = &cuts_[operand.first_cut[d] + (along < 0 ? 0 : parts[along])];
    }
    return result;
  }

  /// Bounds the messages in memory by assuming that unaligned sources travel whole.
  void choose_rounds() {
    if (runtime_.ranks() == 1 || runtime_.fusion() != nullptr) return;
    index_t bytes = 0;
    bool read_once = scatter_ == nullptr;
    for (std::size_t k = 1; k < operands_.size(); ++k) {
      const Source& source = statement_.sources[k - 1];
      if (operands_[k].aligned || source.footprint.has_halo()) continue;
      bytes += source.view.box().volume() / runtime_.ranks() * source.view.store->type().size;
      read_once = read_once && source.footprint.keeps_box();
    }
    if (scatter_ != nullptr) bytes = std::max(bytes, scatter_->bytes_per_rank());
    const index_t most = std::clamp<index_t>(volume(leaf_grid_, rank_) / runtime_.ranks(), 1, 256);
    rounds_ =
        std::clamp<index_t>(bytes / static_cast<index_t>(runtime_.limits().round_bytes), 1, most);
    keep_replicas_ = statement_.keep_replicas && !(read_once && rounds_ > 1);
  }

  [[gnu::noinline]] void list_jobs() {
    const Layout& layout = target_.layout();
    std::size_t uniform = SIZE_MAX;
    for_each_point(part_counts_, rank_, [&](const Point& parts) {
      Point tile;
      Point ordinal;
      index_t elements = 1;
      for (int d = 0; d < rank_; ++d) {
        tile[target_.mapping.axis(d)] = part(d, parts).tile;
        ordinal[d] = part(d, parts).ordinal;
        elements *= part(d, parts).end - part(d, parts).begin;
      }
      if (!layout.owners.empty() && layout.owner(tile) != runtime_.rank()) return;
      Job job{parts, linear(ordinal, leaf_grid_, rank_), 0};
      if (!layout.present(tile)) {
        has_holes_ = true;
        if (statement_.absent == LeafStatement::Absent::skip) return;
        if (statement_.uniform && all_absent(parts)) {
          if (uniform != SIZE_MAX) return void(jobs_[uniform].repeat += elements);
          uniform = jobs_.size();
          job.repeat = elements;
        }
      }
      jobs_.push_back(job);
    });
  }

  [[gnu::cold]] bool all_absent(const Point& parts) const {
    bool absent = true;
    for (std::size_t k = 1; absent && k < operands_.size(); ++k) {
      const Layout& layout = operands_[k].view->layout();
      if (layout.exists.empty()) return false;
      cut(operands_[k], parts).for_each_fragment([&](const Fragment& fragment) {
        absent = absent && fragment.boundary < 0 && !layout.present(fragment.tile);
      });
    }
    return absent;
  }

  void list_needs(Exchange& exchange, index_t round) const {
    for (const Job& job : jobs_) {
      if (round_of(job.number, rounds_) != round) continue;
      for (const Operand& operand : operands_) {
        if (!operand.aligned) exchange.bring(cut(operand, job.parts), runtime_.rank());
      }
    }
  }

  [[gnu::noinline]] void submit(Statement& step, index_t round) {
    for (const Operand& operand : operands_) {
      if (operand.access == Access::none || operand.access == Access::read) continue;
      step.wrote(*operand.view);
      if (has_holes_ && round == 0 && operand.access == Access::overwrite &&
          operand.view->is_whole()) {
        step.task().use_holes(*operand.view->store, Access::overwrite).submit([](Frame&) {});
      }
    }
    if (runtime_.fusion() != nullptr) runtime_.fusion()->begin(statement_);
    if (jobs_.empty()) return;
    step.keep(kernel_);
    step.keep(statement_.shared);
    for (const PacketRef& packet : statement_.packets) step.keep(packet);
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
      if (round_of(jobs_[index].number, rounds_) == round) submit_job(step, index);
    }
    if (statement_.wait) step.finish_kernels();
  }

  void submit_job(Statement& step, std::size_t index) const {
    const Job& job = jobs_[index];
    TaskBuilder builder = step.task(statement_.priority);
    for (const Operand& operand : operands_) {
      const Cut part_read = cut(operand, job.parts);
      if (!builder.add_direct(part_read, operand.access))
        builder.add_pieces(part_read, operand.access);
    }
    for (const PacketRef& packet : statement_.packets) builder.use(packet->cell, Access::read);
    if (statement_.shared) builder.use(statement_.shared->cell, Access::contribute);

    Task& task = builder.task();
    for (std::size_t k = 0; job.repeat > 0 && k < task.slots.size(); ++k) {
      for (int d = 0; d < task.slots[k].rank; ++d) task.slots[k].axes[d].size = 1;
    }
    // A thread keeps the same stretch of leaves from one statement to the next.
    if (jobs_.size() > 1) task.lane = static_cast<int>(index * runtime_.threads() / jobs_.size());
    if (runtime_.fusion() != nullptr) place_fused(task, job);
    Point begin;
    for (int d = 0; d < rank_; ++d) begin[d] = part(d, job.parts).begin;
    if (scatter_ != nullptr) {
      Region leaf{rank_, begin};
      for (int d = 0; d < rank_; ++d) leaf.end[d] = part(d, job.parts).end;
      return scatter_->submit(step, builder, leaf);
    }
    builder.submit([kernel = kernel_.get(), begin, number = job.number,
                    index = static_cast<index_t>(index),
                    repeat = std::max<index_t>(job.repeat, 1)](Frame& frame) {
      kernel->run({frame, begin, number, index, repeat});
    });
  }

  void place_fused(Task& task, const Job& job) const {
    Fragment leaf;
    cut(operands_[0], job.parts).home(leaf);
    runtime_.fusion()->place(task, leaf.box, target_.layout().box(leaf.tile));
  }

  const LeafStatement& statement_;
  const Selection& target_;
  Runtime& runtime_;
  int rank_;
  std::shared_ptr<LeafKernel> kernel_;
  const Scatter* scatter_;
  ViewTiles leaves_[max_rank];
  Point leaf_grid_;
  std::vector<Part> parts_;  ///< The leaves that this rank can own, axis after axis.
  Point first_part_;
  Point part_counts_;
  std::vector<Operand> operands_;
  std::vector<AxisCut> cuts_;
  std::vector<Span> spans_;
  std::vector<Job> jobs_;
  index_t rounds_ = 1;
  bool keep_replicas_ = statement_.keep_replicas;
  bool has_holes_ = false;
};

}  // namespace hta::detail
