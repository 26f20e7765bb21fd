#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include "hta/tensor/functions.hpp"

namespace hta {
namespace detail {

template <class T, int N>
Selection beside(const TensorOperand& target, const Tensor<T, N>& operand) {
  require_same_spaces(target, operand_of(operand));
  const bool alike = operand_of(operand).layout == target.layout;
  return stored_as<T>(operand_of(operand),
                      alike ? target.storage->geometry() : plain_geometry(target))
      .storage->array();
}

template <Array A>
Selection beside(const TensorOperand& target, const A& operand) {
  const Selection& view = selection_of(operand);
  const Point& shape = target.storage->array().mapping().shape;
  if (&runtime_of(view) != &target.storage->runtime()) fail("the operands belong to two contexts");
  if (view.mapping().shape != shape || A::rank != target.layout->dims()) {
    fail("the shape ", operand.shape(), " is not the tensor's, ",
         show(shape, target.layout->dims()));
  }
  return view;
}

template <int N, class T, class F, class... Values>
void generate_tile(const F& f, const AnyBox& box, T* tile, const Values*... operands) {
  Point rows = box.shape();
  const index_t length = std::exchange(rows[N - 1], 1);
  index_t first = 0;
  for_each_point(rows, N, [&](const Point& row) {
    Index<N> index;
    for (int d = 0; d < N; ++d) index[d] = box.begin[d] + row[d];
    for (index_t k = first; k < first + length; ++k, ++index[N - 1]) {
      tile[k] = static_cast<T>(f(std::as_const(index), operands[k]...));
    }
    first += length;
  });
}

/// Fills one tile. The operands' boxes are the frame's, from `first` on.
using TileGenerator = std::function<void(Frame&, int first, int tile, std::byte* data)>;

/// For each tile of a run, a job's operands are that tile and then the others' boxes.
inline void plan_generate(PlanBuilder& plan, const TensorStorage& target,
                          std::span<const TileRun> runs, std::span<const Selection> operands) {
  plan.plan().keeps_replicas = false;
  for (const TileRun& run : runs) {
    plan.job(run.rank, 0).pass(run);
    for (int tile = run.begin; tile < run.end; ++tile) {
      if (plan.is_local()) use_tile(plan, target, tile, Access::overwrite);
      for (const Selection& operand : operands) {
        const bool beside =
            operand.array()->shared_layout() == target.geometry()->array && operand.is_whole();
        if (plan.is_local() || !beside) plan.use(operand, target.box(tile), Access::read);
      }
    }
  }
}

inline void generate_tiles(const TensorStorage& target, std::span<const Selection> operands,
                           bool waits, TileGenerator generator) {
  auto each_tile = [fill = std::move(generator),
                    step = static_cast<int>(operands.size()) + 1](Frame& frame) {
    const auto& run = frame.take<TileRun>();
    for (int k = 0; k < run.end - run.begin; ++k)
      fill(frame, k * step + 1, run.begin + k, frame.address<std::byte>(k * step));
  };
  Bindings bindings = tensor_bindings("generate", target, kernel_table(std::move(each_tile)));
  for (const Selection& operand : operands) bindings.add(operand);
  if (waits) bindings.wait = Bindings::Wait::kernels;
  Rounds<TileRun> rounds;
  for (const TileRun& run : target.runs()) rounds.add(run, run.size * std::ssize(operands));
  rounds.for_each(round_size(target), [&](std::span<const TileRun> runs) {
    submit_write(target, bindings,
                 [&](PlanBuilder& plan) { plan_generate(plan, target, runs, operands); });
  });
}

}  // namespace detail

/// Sets each stored element to `f(index, elements...)`. The operands are tensors with the same
/// spaces, or arrays of the same shape. Of the elements that symmetry relates, one decides.
template <class T, int N, class F, class... Operands>
void generate(Tensor<T, N>& target, F f, const Operands&... operands) {
  static_assert(std::is_invocable_v<const F&, Index<N>, typename Operands::value_type...>,
                "hta: generate's function must be callable as const with an Index<N> and one "
                "element of each operand");
  const detail::TensorOperand& out = operand_of(target);
  detail::require_writable(out);
  detail::as_call(runtime_of(target), "generate", [&] {
    const std::array<detail::Selection, sizeof...(Operands)> inputs{
        detail::beside(out, operands)...};
    detail::generate_tiles(
        *out.storage, inputs, !detail::runs_ahead<F>,
        [f = std::move(f), geometry = out.storage->geometry()](
            [[maybe_unused]] detail::Frame& frame, [[maybe_unused]] int first, int tile,
            std::byte* data) {
          T* values = reinterpret_cast<T*>(data);
          [&]<int... K>(std::integer_sequence<int, K...>) {
            detail::generate_tile<N>(f, geometry->array->box(geometry->point(tile)), values,
                                     frame.tile(first + K, detail::Fit::dense, N - 1)
                                         .template as<const typename Operands::value_type>()...);
          }
          (std::make_integer_sequence<int, sizeof...(Operands)>());
          detail::symmetrize_tile(*geometry->blocks, geometry->blocks->tiles()[tile], values);
        });
  });
}

}  // namespace hta
