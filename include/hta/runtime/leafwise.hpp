#pragma once

#include "hta/runtime/arguments.hpp"

// Pairs the leaves of a user's operands by their positions, for `hmap` and `map_reduce`.

namespace hta::detail {

/// The owner of each leaf of a view, by the leaf's position.
class LeafOwners {
 public:
  [[gnu::cold]] explicit LeafOwners(const Selection& view) : view_(view) {
    for (int d = 0; d < view.mapping.rank; ++d)
      leaves_[d] = view_leaves(view.layout(), view.mapping, d);
  }

  [[gnu::cold]] int operator()(const Point& leaf) const {
    Point tile;
    for (int d = 0; d < view_.mapping.rank; ++d)
      tile[view_.mapping.axis(d)] = leaves_[d][leaf[d]].tile;
    return view_.layout().owner(tile);
  }

 private:
  const Selection& view_;
  ViewTiles leaves_[max_rank];
};

/// Whether two views with the leaf grid `grid` have each pair of leaves on one rank.
[[gnu::cold]] inline bool leaves_together(const Selection& a, const Selection& b,
                                          const Point& grid) {
  if (a.layout().placement == b.layout().placement && a.mapping.same_as(b.mapping)) return true;
  const LeafOwners owner_a(a);
  const LeafOwners owner_b(b);
  // On grids of ranks the owner is a sum over the axes, so the axes can be compared one by one.
  const bool separable = a.layout().owners.empty() && b.layout().owners.empty();
  bool together = true;
  for (int d = 0; d < (separable ? a.mapping.rank : 1); ++d) {
    Point tested = grid;
    for (int k = 0; separable && k < a.mapping.rank; ++k) tested[k] = k == d ? grid[k] : 1;
    for_each_point(tested, a.mapping.rank, [&](const Point& leaf) {
      together = together && owner_a(leaf) == owner_b(leaf);
    });
  }
  return together;
}

/// A statement over the leaves of the first argument, in which source k is argument k.
[[gnu::noinline]] inline LeafStatement leafwise(const char* name, Arguments arguments,
                                                StandIns& stand_ins) {
  check_arguments(name, arguments);
  LeafStatement statement{.name = name, .target = arguments[0]->view, .access = Access::none};
  const Selection& first = statement.target;
  const auto leaf_grid = [](const Selection& view) {
    return tile_grid(view.layout(), view.mapping, view.layout().leaf_level());
  };
  const Point grid = leaf_grid(first);
  for (std::size_t k = 1; k < arguments.size(); ++k) {
    if (const Point other = leaf_grid(arguments[k]->view); other != grid) {
      fail("the operands of ", name, " need equal grids of leaves, but the first has ",
           show(grid, first.mapping.rank), " and operand ", k, " has ",
           show(other, first.mapping.rank));
    }
  }
  for (Argument* each : arguments) {
    if (each->written() && first.runtime().ranks() > 1 && !first.mapping.empty() &&
        !leaves_together(first, each->view, grid)) {
      const Layout& layout = each->view.layout();
      const LeafOwners owners(first);
      stand_ins.replace(*each, view_axes(layout, each->view.mapping, layout.leaf_level(), false),
                        {.map = [&](const Point& leaf, int) { return owners(leaf); }});
    }
    statement.sources.push_back(
        {each->view, each->footprint(Reach::Kind::same_leaf), each->access, each->refresh});
  }
  return statement;
}

}  // namespace hta::detail
