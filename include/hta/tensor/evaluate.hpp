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
  std::string key;  ///< Equal for statements that one plan serves.

  SlottedStatement(const TensorOperand& left, const std::vector<std::vector<TensorOperand>>& right)
      : slots{left.storage}, target{left.layout, left.labels, 0} {
    std::vector<std::pair<const TensorStorage*, const BlockLayout*>> known(1);
    add_to_key(target);
    for (const std::vector<TensorOperand>& term : right) {
      terms.emplace_back();
      key += '+';
      for (const TensorOperand& operand : term) {
        if (&operand.storage->runtime() != &left.storage->runtime()) {
          fail("the tensor (\"", operand.labels, "\") belongs to another context");
        }
        const int slot = position_in(known, {operand.storage.get(), operand.layout.get()});
        if (slot == std::ssize(slots)) slots.push_back(operand.storage);
        add_to_key(terms.back().emplace_back(Labelled{operand.layout, operand.labels, slot}));
      }
    }
  }

 private:
  /// A plan keeps its layouts alive, so their addresses name them.
  void add_to_key(const Labelled& tensor) {
    key += text(reinterpret_cast<std::intptr_t>(tensor.layout.get()), ',', tensor.slot, ',',
                tensor.labels, ';');
  }
};

inline std::shared_ptr<const PreparedStatement> prepare(const SlottedStatement& statement) {
  constexpr std::size_t most_plans = 256;
  Runtime& runtime = statement.slots[0]->runtime();
  TensorContext& context = tensor_context(runtime);
  const auto found = context.plans.find(statement.key);
  if (found != context.plans.end()) return found->second;

  const auto made = std::make_shared<PreparedStatement>();
  made->plan = StatementPlanner(statement.target, statement.terms, int(statement.slots.size()),
                                {runtime.rank(), runtime.ranks()}, context.job_size)
                   .plan();
  for (const LayoutPointer& layout : made->plan.intermediates) {
    made->intermediates.push_back(std::make_shared<TensorGeometry>(layout, runtime.ranks()));
  }
  for (const auto& tensor : statement.slots) made->operands.push_back(tensor->geometry());
  if (context.plans.size() == most_plans) context.plans.clear();
  ++context.plans_made;
  return context.plans[statement.key] = made;
}

template <class T>
void submit_copy(const Statement& statement, const Evaluation<T>& evaluation, const CopyTask& copy,
                 const TensorStorage& target, const TensorSlots& slots, bool from_zero) {
  TaskBuilder task = statement.task();
  TileList sources;
  TileList targets;
  for (const SlotTile& read : copy.reads)
    sources.add(task, *slots[read.slot], read.tile, Access::read);
  targets.add(task, target, copy.run, from_zero ? Access::overwrite : Access::update);
  task.submit([&evaluation, &copy, &layout = *target.layout(), from_zero, from = std::move(sources),
               to = std::move(targets)](Frame&) {
    run_copy<T>(copy, layout, from_zero, evaluation.coefficients, from.addresses<const T>(),
                to.addresses<T>());
  });
}

template <class T>
void submit_copies(const std::shared_ptr<const Evaluation<T>>& evaluation, const PlanStep& step,
                   const TensorSlots& slots, bool from_zero) {
  const TensorStorage& target = *slots[step.target];
  step.copies.for_each(round_size(target), [&](std::span<const CopyTask> copies) {
    Statement statement(target.runtime(), "tensor sum", target.store().id());
    statement.keep(evaluation);
    Exchange exchange(statement);
    for (const CopyTask& copy : copies) {
      for (const SlotTile& read : copy.reads) {
        bring_tile(exchange, *slots[read.slot], read.tile, copy.run.rank);
      }
    }
    exchange.commit();
    for (const CopyTask& copy : copies) {
      if (copy.run.rank != statement.rank() || (copy.reads.empty() && !from_zero)) continue;
      submit_copy(statement, *evaluation, copy, target, slots, from_zero);
    }
    note_write(statement, target);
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
    if (!step.product.ranks.empty()) ProductTasks<T>(evaluation, step, slots, declared).submit();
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
    check_antisymmetry(plan.conditions, plan.terms, sum.coefficients);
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
