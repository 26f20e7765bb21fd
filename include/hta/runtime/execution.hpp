#pragma once

#include <algorithm>

#include "hta/core/linkage.hpp"
#include "hta/plan/builder.hpp"
#include "hta/runtime/arguments.hpp"
#include "hta/runtime/leaves.hpp"

// How `hmap`, `map_reduce` and `execute` check their operands and become plans.

namespace hta::detail {

/// Whether two views of one array have an element in common.
[[gnu::cold]] inline bool share_elements(const Mapping& a, const Mapping& b) {
  for (int d = 0; d < a.dims; ++d) {
    const int e = b.view_axis(a.axis(d));
    bool meet = false;
    // Both run upwards, as every view that can be written does.
    for (index_t i = 0, j = 0; !meet && i < a.shape[d] && j < b.shape[e];) {
      const Segment x = a.segment(d, i, a.shape[d]);
      const Segment y = b.segment(e, j, b.shape[e]);
      meet = x.first == y.first;
      if (x.first < y.first) i += std::min(x.count, ceil_div(y.first - x.first, x.step));
      if (y.first < x.first) j += std::min(y.count, ceil_div(x.first - y.first, y.step));
    }
    if (!meet) return false;
  }
  return true;
}

HTA_ENTRY const Selection& check_arguments(const char* name, Arguments arguments) {
  const Selection* first = nullptr;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Argument& later = *arguments[k];
    if (!later.is_view()) continue;
    if (first == nullptr) first = &later.view;
    require_same_context(*first, later.view);
    if (later.add != nullptr) state_of(later.view).block()->add = later.add;
    for (std::size_t j = 0; is_write(later.access) && j < k; ++j) {
      const Argument& earlier = *arguments[j];
      const bool both_add = earlier.access == Access::add && later.access == Access::add;
      if (is_write(earlier.access) && !both_add && earlier.view.array() == later.view.array() &&
          share_elements(earlier.view.mapping(), later.view.mapping())) {
        fail("operands ", j, " and ", k, " of ", name, " both write the same elements");
      }
    }
  }
  if (first == nullptr) fail(name, " needs an array among its operands");
  runtime_of(*first).require_open();
  return *first;
}

HTA_ENTRY LeafStatement leafwise(const char* name, Arguments arguments) {
  LeafStatement statement{
      .name = name, .target = check_arguments(name, arguments), .access = Access::none};
  const auto leaf_grid = [](const Selection& view) {
    return tile_grid(view.layout(), view.mapping(), view.layout().leaf_level());
  };
  const Point grid = leaf_grid(statement.target);
  const int dims = statement.target.mapping().dims;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Argument& each = *arguments[k];
    if (each.value) statement.buffers.push_back(each.value);
    if (!each.is_view()) continue;
    const Point other = statement.sources.empty() ? grid : leaf_grid(each.view);
    if (other != grid && each.view.mapping().shape != statement.target.mapping().shape) {
      fail("the operands of ", name, " need one shape or equal grids of leaves, but the first has ",
           show(grid, dims), " and operand ", k, " has ", show(other, dims));
    }
    const auto kind = other == grid ? Reach::Kind::same_leaf : Reach::Kind::same;
    statement.sources.push_back({each.view, each.footprint(kind), each.access, each.refresh});
  }
  return statement;
}

/// Gives an input the values from before the job, and fresh shadows. What a job adds arrives after
/// it has read.
inline void prepare_input(Argument& input, Arguments all) {
  for (const Argument* other : all) {
    if (!is_write(other->access) || other->access == Access::add ||
        other->view.array() != input.view.array())
      continue;
    if (input.refresh == nullptr && input.view.mapping().apart_from(other->view.mapping()))
      continue;
    const Footprint footprint = input.footprint(Reach::Kind::same);
    if (may_clobber(other->view, input.view, footprint))
      input.view = snapshot(input.view, footprint);
  }
  if (input.refresh == nullptr) return;
  List<Source> sources;
  sources.push_back({input.view, input.footprint(Reach::Kind::same), Access::read, input.refresh});
  input.refresh(sources, nullptr);
}

inline void plan_execution(PlanBuilder& plan, Arguments arguments, int runner, int values) {
  plan.job(runner, 0);
  for (int k = 0; k < values; ++k) plan.read(plan.bound(k));
  for (const Argument* each : arguments) {
    if (!each->is_view()) continue;
    if (is_write(each->access)) plan.writes(each->view);
    if (each->refresh == nullptr) {
      plan.use(each->view, each->access);
    } else {
      const Footprint halo = each->footprint(Reach::Kind::same);
      plan.use(BoxCut(each->view, each->view.box(), &halo), each->access);
    }
  }
}

HTA_ENTRY void execute_once(Arguments arguments, const Selection* place, Bindings& bindings) {
  const Selection& first = check_arguments("execute", arguments);
  if (place != nullptr) require_same_context(first, *place);
  const Argument* leader = nullptr;
  for (const Argument* each : arguments) {
    if (!each->is_view() || each->view.mapping().empty()) continue;
    if (leader == nullptr || (is_write(each->access) && !is_write(leader->access))) leader = each;
  }
  if (leader == nullptr) return;
  if (place == nullptr) place = &leader->view;
  const bool alone = bindings.runtime.ranks() == 1;
  const int runner =
      alone ? 0 : place->layout().owner(place->layout().tile_at(place->mapping().locate({})));
  for (Argument* each : arguments) {
    if (each->is_view() && each->access == Access::read) prepare_input(*each, arguments);
  }
  for (const Argument* each : arguments) {
    if (each->value) bindings.buffers.push_back(each->value);
    if (!each->is_view()) continue;
    bindings.add(each->view);
    if (!alone) bindings.signature = mix(bindings.signature, signature_of(each->view) + runner);
  }
  const auto values = static_cast<int>(bindings.buffers.size());
  // One job is planned faster than it is looked up.
  submit(bindings, [&](PlanBuilder& plan) { plan_execution(plan, arguments, runner, values); });
}

}  // namespace hta::detail
