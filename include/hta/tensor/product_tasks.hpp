#pragma once

#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "hta/plan/buffer_flow.hpp"
#include "hta/plan/builder.hpp"
#include "hta/plan/job_writer.hpp"
#include "hta/runtime/bindings.hpp"
#include "hta/tensor/kernels.hpp"
#include "hta/tensor/tile_tasks.hpp"

namespace hta::detail {

/// One run of a statement: what its tasks read besides tiles.
template <class T>
struct Evaluation {
  std::shared_ptr<const PreparedStatement> prepared;
  std::vector<T> coefficients;
};

using TensorSlots = std::vector<std::shared_ptr<TensorStorage>>;

/// Plans a product's jobs. A panel that is kept or shared is a buffer with a job of its own; any
/// other is packed by the multiplication that reads it, which then finds it in cache.
class ProductJobs {
 public:
  enum Kernel { pack, multiply, copy_out, add };

  /// How a job gets a panel: from one of its buffers, or else from its operands.
  struct PanelHandle {
    int panel;
    int buffer;
    int first_operand;
  };

  /// Panels of the slots from `intermediates` on do not outlast the product.
  ProductJobs(const PlanStep& step, const TensorSlots& slots, int intermediates)
      : product_(step.product),
        slots_(slots),
        target_(*slots[step.target]),
        element_(target_.store().element()),
        context_(tensor_context(target_.runtime())),
        states_(product_.panels.size()) {
    context_.panels.begin_product();
    for (const Packing& packing : product_.packings) {
      Kept& kept = kept_.emplace_back();
      if (packing.slot >= intermediates) continue;
      kept.entry = &context_.panels.request(slots[packing.slot]->store().id(), packing);
      kept.before = kept.entry->granted;
    }
    for (std::size_t k = 0; k < kept_.size(); ++k) {
      if (kept_[k].entry == nullptr) continue;
      context_.panels.admit(*kept_[k].entry, product_.packings[k], product_.ranks, element_);
    }
  }

  void submit(const Shared<Kernels>& kernels) {
    product_.multiplications.for_each(
        round_size(target_), [&](std::span<const Multiplication> jobs) {
          Bindings bindings = tensor_bindings("contraction", target_, kernels);
          for (const Packing& packing : product_.packings)
            bindings.add(slots_[packing.slot]->array());
          std::vector<Input> inputs;
          for (const Multiplication& job : jobs) {
            for (const int panel : job.panels) inputs.push_back(choose_input(panel, bindings));
          }
          submit_write(target_, bindings, [&](PlanBuilder& plan) {
            plan_round(plan, jobs, inputs);
            relay_tiles(plan, inputs);
          });
        });
  }

 private:
  /// What the cache holds of a packing: after this product, and `before` it.
  struct Kept {
    PanelCache::Entry* entry = nullptr;
    std::vector<index_t> before;

    bool had(int share, index_t bytes) const { return covers(before, share, bytes); }
    bool keeps(int share, index_t bytes) const {
      return entry != nullptr && covers(entry->granted, share, bytes);
    }
    static bool covers(const std::vector<index_t>& granted, int share, index_t bytes) {
      return !granted.empty() && bytes <= granted[share];
    }
  };

  struct State {
    bool made = false;
    int uses = 0;
    BufferRef buffer;
  };

  /// How one multiplication gets one panel: from one of the bindings' buffers, which may have to be
  /// packed first, or else from the tiles.
  struct Input {
    int panel = 0;
    int binding = -1;
    bool packs = false;
  };

  index_t bytes(const MatrixStack& stack) const { return stack.size() * element_; }

  const TensorStorage& tensor_of(const OperandPanel& panel) const {
    return *slots_[product_.packings[panel.packing].slot];
  }

  /// The panel's rank and the owners of its tiles all make this choice alike.
  Input choose_input(int number, Bindings& bindings) {
    const OperandPanel& panel = product_.panels[number];
    const Kept& kept = kept_[panel.packing];
    const bool own = product_.ranks[panel.share] == bindings.runtime.rank();
    State& state = states_[number];
    if (state.uses++ == 0 && kept.had(panel.share, panel.end * element_)) {
      state.made = true;
      if (own) state.buffer = kept.entry->buffers[panel.place];
    }
    const bool packs = !state.made;
    if (own) (packs ? context_.blocks_made : context_.blocks_reused) += panel.blocks;
    if (packs) {
      const bool keeps = kept.keeps(panel.share, panel.end * element_);
      state.made = keeps || (state.uses < panel.uses && can_wait(panel));
      if (own && state.made) state.buffer = make_buffer(bytes(panel.shape));
      if (own && keeps) kept.entry->buffers[panel.place] = state.buffer;
    }
    if (!state.buffer) return {number, -1, packs};
    bindings.buffers.push_back(state.buffer);
    if (state.uses == panel.uses) state.buffer.reset();
    return {number, static_cast<int>(bindings.buffers.size()) - 1, packs};
  }

  /// Whether the rest of the budget holds the panel until its last use, even if all the others
  /// that wait beside it are held too.
  bool can_wait(const OperandPanel& panel) const {
    index_t weight = 0;
    for (std::size_t k = 0; k < kept_.size(); ++k) {
      if (!kept_[k].keeps(panel.share, product_.packings[k].shares[panel.share] * element_))
        weight += panel.waiting[k];
    }
    return weight * element_ <= context_.panels.room(product_.ranks[panel.share]);
  }

  void plan_round(PlanBuilder& plan, std::span<const Multiplication> jobs,
                  std::span<const Input> inputs) const {
    for (const Input& input : inputs) {
      const OperandPanel& panel = product_.panels[input.panel];
      if (!input.packs) continue;
      for (const int tile : panel.tiles)
        offer_tile(plan, tensor_of(panel), tile, product_.ranks[panel.share]);
    }
    for (const Multiplication& job : jobs) {
      const BufferId result = plan.buffer(bytes(job.result), job.rank);
      if (job.rank == plan.rank()) add_multiplications(plan, job, inputs, result);
      inputs = inputs.subspan(job.panels.size());
      for (std::size_t k = 0; k < job.contributions.size(); ++k)
        add_contribution_jobs(plan, job, k, result);
    }
  }

  void relay_tiles(PlanBuilder& plan, std::span<const Input> inputs) const {
    std::map<const TensorStorage*, std::map<index_t, RankGroup>> readers;
    for (const Input& input : inputs) {
      const OperandPanel& panel = product_.panels[input.panel];
      if (!input.packs || !product_.packings[panel.packing].relayed) continue;
      const TensorStorage& tensor = tensor_of(panel);
      for (const int tile : panel.tiles)
        readers[&tensor][tensor.store().layout().number(tensor.geometry()->point(tile))].add(
            product_.ranks[panel.share]);
    }
    for (const auto& each : readers)
      plan.relay(each.first->store(),
                 [&](const Transfer& box, int /*reader*/) { return &each.second.at(box.tile); });
  }

  index_t number_of(const Multiplication& job) const {
    return &job - product_.multiplications.items().data();
  }

  void read_panel(PlanBuilder& plan, int number, int binding) const {
    const JobWriter& job = plan.local_job();
    plan.pass(PanelHandle{number, binding < 0 ? -1 : job.buffers(), job.operands()});
    const OperandPanel& panel = product_.panels[number];
    binding < 0 ? use_tiles(plan, tensor_of(panel), panel.tiles, Access::read)
                : void(plan.read(plan.bound(binding)));
  }

  void add_multiplications(PlanBuilder& plan, const Multiplication& job,
                           std::span<const Input> inputs, BufferId result) const {
    plan.charge(bytes(job.result));
    for (std::size_t chunk = 0; 2 * chunk < job.panels.size(); ++chunk) {
      const std::span<const Input> pair = inputs.subspan(2 * chunk, 2);
      for (const Input& input : pair) {
        if (input.binding < 0 || !input.packs) continue;
        plan.charge(bytes(product_.panels[input.panel].shape));
        plan.job(plan.rank(), pack).write(plan.bound(input.binding));
        read_panel(plan, input.panel, -1);
      }
      plan.job(plan.rank(), multiply).use(result, chunk == 0 ? Access::overwrite : Access::update);
      plan.pass(number_of(job)).pass(chunk);
      for (const Input& input : pair) read_panel(plan, input.panel, input.binding);
    }
  }

  /// Results go on ahead of other work, which frees their memory and lets other ranks proceed. For
  /// another rank, the part that it adds is first copied out of the result.
  void add_contribution_jobs(PlanBuilder& plan, const Multiplication& job, std::size_t k,
                             BufferId values) const {
    const Contribution& contribution = job.contributions[k];
    if (job.rank != plan.rank() && contribution.rank != plan.rank()) return;
    plan.charge(contribution.size * element_);
    if (contribution.rank != job.rank) {
      const BufferId part = plan.buffer(contribution.size * element_);
      plan.job(job.rank, copy_out, copy_priority)
          .read(values)
          .write(part)
          .pass(number_of(job))
          .pass(k);
      values = part;
    }
    plan.job(contribution.rank, add, copy_priority).read(values).pass(number_of(job)).pass(k);
    if (plan.is_local()) use_tiles(plan, target_, contribution.tiles, Access::update);
  }

  const ContractionPlan& product_;
  const TensorSlots& slots_;
  const TensorStorage& target_;
  index_t element_;
  TensorContext& context_;
  std::vector<State> states_;
  std::vector<Kept> kept_;  ///< By packing.
};

template <class T>
class ProductKernels final : public Kernels {
 public:
  ProductKernels(std::shared_ptr<const Evaluation<T>> evaluation, const ContractionPlan& product)
      : evaluation_(std::move(evaluation)), product_(product) {}

  void run(int kernel, Frame& frame) const override {
    if (kernel == ProductJobs::pack) return void(take_panel(frame, &frame.buffer(0)));
    const Multiplication& job = product_.multiplications.items()[frame.take<index_t>()];
    const auto k = frame.take<std::size_t>();
    Buffer& values = frame.buffer(0);
    if (kernel == ProductJobs::multiply) {
      if (k == 0) frame.allocate(values, job.result.size() * sizeof(T));
      const auto [left_shape, left] = take_panel(frame);
      const auto [right_shape, right] = take_panel(frame);
      return multiply_panels(static_cast<T>(product_.orders), *left_shape, left, *right_shape,
                             right, job.result, values.as<T>(), k > 0);
    }
    const Contribution& contribution = job.contributions[k];
    if (kernel == ProductJobs::copy_out) {
      std::byte* part = frame.allocate(frame.buffer(1), contribution.size * sizeof(T));
      return copy_out_pieces(contribution, values.as<const T>(), reinterpret_cast<T*>(part));
    }
    add_contribution<T>(contribution, evaluation_->coefficients, values.as<const T>(),
                        tile_addresses<T>(frame, 0, contribution.tiles.size()));
  }

 private:
  /// The job's next panel. One that is not in a buffer is packed, `into` a buffer or in scratch.
  std::pair<const MatrixStack*, const T*> take_panel(Frame& frame, Buffer* into = nullptr) const {
    const auto& handle = frame.take<ProductJobs::PanelHandle>();
    const OperandPanel& panel = product_.panels[handle.panel];
    if (handle.buffer >= 0) return {&panel.shape, frame.buffer(handle.buffer).as<const T>()};
    const std::size_t bytes = panel.shape.size() * sizeof(T);
    T* packed =
        reinterpret_cast<T*>(into != nullptr ? frame.allocate(*into, bytes) : frame.scratch(bytes));
    pack_panel<T>(panel, tile_addresses<const T>(frame, handle.first_operand, panel.tiles.size()),
                  packed);
    return {&panel.shape, packed};
  }

  std::shared_ptr<const Evaluation<T>> evaluation_;
  const ContractionPlan& product_;
  SingleThreadedBlas blas_;
};

}  // namespace hta::detail
