#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "hta/tensor/expression.hpp"
#include "hta/tensor/product_tasks.hpp"

namespace hta::detail {

/// A statement's tensors in the planner's terms. The left side has slot 0 to itself.
struct SlottedStatement {
  TensorSlots slots;
  Labelled target;
  std::vector<Factors> terms;

  SlottedStatement(const TensorOperand& left, const std::vector<std::vector<TensorOperand>>& right)
      : slots{left.storage}, target{left.layout, left.labels, 0} {
    std::vector<std::pair<const TensorStorage*, const BlockLayout*>> known(1);

    for (const std::vector<TensorOperand>& term : right) {
      terms.emplace_back();

      for (const TensorOperand& operand : term) {
        if (&operand.storage->runtime() != &left.storage->runtime()) {
          fail("the tensor (\"", operand.labels, "\") belongs to another context");
        }
        const int slot = position_in(known, {operand.storage.get(), operand.layout.get()});
        if (slot == std::ssize(slots)) slots.push_back(operand.storage);
        terms.back().push_back({operand.layout, operand.labels, slot});
      }
    }
  }

  /// Equal for statements that one plan serves. A plan keeps its layouts alive, so their addresses
  /// name them.
  void describe(PlanKey& key) const {
    const auto add = [&](const Labelled& tensor) {
      key.add(reinterpret_cast<std::uintptr_t>(tensor.layout.get())).add(tensor.slot);
      for (const char label : tensor.labels) key.add(label);
    };
    add(target);
    for (const Factors& term : terms) {
      key.add(term.size());
      for (const Labelled& factor : term) add(factor);
    }
  }
};

inline std::shared_ptr<const PreparedStatement> prepare(const SlottedStatement& statement) {
  Runtime& runtime = statement.slots[0]->runtime();
  TensorContext& context = tensor_context(runtime);
  PlanKey key("tensors");
  statement.describe(key);
  if (auto known = runtime.plans().find<PreparedStatement>(key)) return known;

  const auto made = std::make_shared<PreparedStatement>();
  made->plan = StatementPlanner(statement.target, statement.terms, int(statement.slots.size()),
                                {runtime.rank(), runtime.ranks()}, context.job_size)
                   .plan();
  for (const LayoutPointer& layout : made->plan.intermediates) {
    made->intermediates.push_back(std::make_shared<TensorGeometry>(layout, runtime.ranks()));
  }
  for (const auto& tensor : statement.slots) made->operands.push_back(tensor->geometry());

  ++context.plans_made;
  // It is small beside the tensors and slow to make, so only the bound on entries applies.
  runtime.plans().keep(key, made, 0, runtime.pool().used());
  return made;
}

/// Each job is passed the number of its copy. Its operands are the tiles that it reads, and then
/// those that it writes.
inline void plan_copies(PlanBuilder& plan, const PlanStep& step, std::span<const CopyTask> copies,
                        const TensorSlots& slots, bool from_zero) {
  for (const CopyTask& copy : copies) {
    for (const SlotTile& read : copy.reads)
      offer_tile(plan, *slots[read.slot], read.tile, copy.run.rank);
    if (copy.run.rank != plan.rank() || (copy.reads.empty() && !from_zero)) continue;
    plan.job(plan.rank(), 0).pass<index_t>(&copy - step.copies.items().data());
    for (const SlotTile& read : copy.reads)
      use_tile(plan, *slots[read.slot], read.tile, Access::read);
    use_tiles(plan, *slots[step.target], copy.run, from_zero ? Access::overwrite : Access::update);
  }
}

template <class T>
void submit_copies(const std::shared_ptr<const Evaluation<T>>& evaluation, const PlanStep& step,
                   const TensorSlots& slots, bool from_zero) {
  const TensorStorage& target = *slots[step.target];
  const auto kernel = [evaluation, &step, layout = target.layout(), from_zero](Frame& frame) {
    const CopyTask& copy = step.copies.items()[frame.take<index_t>()];
    run_copy<T>(copy, *layout, from_zero, evaluation->coefficients,
                tile_addresses<const T>(frame, 0, copy.reads.size()),
                tile_addresses<T>(frame, copy.reads.size(), copy.run.end - copy.run.begin));
  };
  step.copies.for_each(round_size(target), [&](std::span<const CopyTask> copies) {
    Bindings bindings = tensor_bindings("tensor sum", target, kernel_table(kernel));
    for (const auto& tensor : slots) {
      if (tensor) bindings.add(tensor->array());
    }
    submit_write(target, bindings,
                 [&](PlanBuilder& plan) { plan_copies(plan, step, copies, slots, from_zero); });
  });
}

/// An intermediate exists from its own step to the one that reads it.
template <class T>
void submit_steps(const std::shared_ptr<const Evaluation<T>>& evaluation, TensorSlots slots,
                  bool adds) {
  const PreparedStatement& prepared = *evaluation->prepared;
  const int declared = static_cast<int>(slots.size());
  slots.resize(declared + prepared.intermediates.size());
  for (const PlanStep& step : prepared.plan.steps) {
    if (step.target >= declared) {
      slots[step.target] = std::make_shared<TensorStorage>(
          slots[0]->runtime(), prepared.intermediates[step.target - declared],
          slots[0]->store().type());
    }
    submit_copies(evaluation, step, slots, step.target == 0 && !adds);
    if (!step.product.ranks.empty())
      ProductJobs(step, slots, declared)
          .submit(share_kernels(new ProductKernels<T>(evaluation, step.product)));
    for (const Packing& packing : step.product.packings) {
      if (packing.slot >= declared) slots[packing.slot].reset();
    }
  }
}

inline void require_writable(const TensorOperand& target) {
  if (target.layout->is_expanded()) fail("a tensor that is expanded from Integrals is read-only");
}

/// target = sum, or target += sum. Throws before it changes anything.
template <class T>
void assign_sum(const TensorOperand& target, const TensorSum<T>& sum, bool adds) {
  require_writable(target);
  as_call(target.storage->runtime(), "a tensor statement", [&] {
    const SlottedStatement statement(target, sum.terms);
    const auto evaluation =
        std::make_shared<Evaluation<T>>(Evaluation<T>{prepare(statement), sum.coefficients});
    const StatementPlan& plan = evaluation->prepared->plan;
    check_symmetry(plan.conditions, plan.terms, sum.coefficients);
    evaluation->coefficients.push_back(T(1));
    TensorSlots slots = statement.slots;
    if (std::count(slots.begin(), slots.end(), target.storage) == 1) {
      return submit_steps<T>(evaluation, std::move(slots), adds);
    }
    // The right side reads the left.
    const TensorStorage& model = *target.storage;
    slots[0] =
        std::make_shared<TensorStorage>(model.runtime(), model.geometry(), model.store().type());
    submit_steps<T>(evaluation, slots, true);
    assign_sum(target, TensorSum<T>({slots[0], target.layout, target.labels}), adds);
  });
}

}  // namespace hta::detail
