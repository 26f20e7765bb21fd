#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "hta/layout/derived.hpp"
#include "hta/runtime/for_each_leaf.hpp"
#include "hta/runtime/statement.hpp"

// Statements whose kernels are the user's: one task over whole views, or one per leaf.

namespace hta::detail {

/// An operand of a user's kernel.
struct Argument {
  Selection view;
  Access access = Access::read;
  /// Set if the kernel reads the shadows too; see `Source::refresh`.
  void (*refresh)(Store&, const std::vector<Source>&) = nullptr;

  bool written() const { return access != Access::read; }

  /// How far the kernel may read past its tile along axis `d`.
  index_t halo(int d) const {
    return refresh != nullptr ? view.layout().overlap[view.mapping.axis(d)] : 0;
  }

  Footprint footprint(Reach::Kind kind) const {
    Footprint result;
    for (int d = 0; d < view.mapping.rank; ++d) result[d] = {kind, -1, 0, halo(d), halo(d)};
    return result;
  }
};

using Arguments = std::span<Argument* const>;

/// Whether two views of one array have an element in common.
[[gnu::cold]] inline bool share_elements(const Mapping& a, const Mapping& b) {
  for (int d = 0; d < a.rank; ++d) {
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

[[gnu::noinline]] inline void check_arguments(const char* name, Arguments arguments) {
  arguments[0]->view.runtime().require_open();
  for (std::size_t k = 1; k < arguments.size(); ++k) {
    const Argument& later = *arguments[k];
    require_same_context(arguments[0]->view, later.view);
    for (std::size_t j = 0; later.written() && j < k; ++j) {
      const Argument& earlier = *arguments[j];
      if (earlier.written() && earlier.view.store == later.view.store &&
          share_elements(earlier.view.mapping, later.view.mapping)) {
        fail("operands ", j, " and ", k, " of ", name, " both write the same elements");
      }
    }
  }
}

/// Outputs that lie on the wrong ranks are replaced by arrays on the right ones, and written back.
class StandIns {
 public:
  [[gnu::cold]] void replace(Argument& output, Axes axes, const OwnerRule& owners) {
    const Selection& view = output.view;
    const bool by_columns = view.mapping.view_axis(view.layout().inner()) == 0;
    Selection stand_in = make_array(
        view.runtime(),
        make_layout(std::move(axes), view.runtime().ranks(), {owners, by_columns, {}, {}}),
        view.store->type());
    if (output.access == Access::update) copy_values(stand_in, view);
    stand_in.store->stands_for = std::make_unique<const Mapping>(view.mapping);
    pairs_.push_back(view);
    pairs_.push_back(stand_in);
    output.view = std::move(stand_in);
  }

  void write_back() const {
    for (std::size_t k = 0; k < pairs_.size(); k += 2) copy_values(pairs_[k], pairs_[k + 1]);
  }

 private:
  std::vector<Selection> pairs_;
};

/// One task, on the owner of the first output that is not empty.
class Execution {
 public:
  [[gnu::noinline]] Execution(Arguments arguments, std::uint64_t signature) {
    check_arguments("execute", arguments);
    const Argument* leader = nullptr;
    for (const Argument* each : arguments) {
      if (each->view.mapping.empty()) continue;
      if (leader == nullptr || (each->written() && !leader->written())) leader = each;
    }
    if (leader == nullptr) return;
    Runtime& runtime = leader->view.runtime();
    if (runtime.ranks() > 1) {
      const Layout& layout = leader->view.layout();
      where_ = layout.owner(layout.tile_at(leader->view.mapping.locate({})));
    }
    for (Argument* each : arguments) {
      if (!each->written()) prepare_input(*each, arguments);
    }
    for (Argument* each : arguments) {
      if (each->written() && runtime.ranks() > 1) prepare_output(*each);
      if (runtime.ranks() > 1) signature = mix(signature, each->view.hash());
    }
    statement_.emplace(runtime, "execute", signature);
    if (runtime.ranks() > 1) exchange(arguments);
    for (const Argument* each : arguments) {
      if (each->written()) statement_->wrote(each->view);
    }
    if (runtime.rank() != where_) return;
    task_.emplace(statement_->task());
    for (const Argument* each : arguments) {
      if (each->refresh == nullptr) {
        task_->add(each->view, each->access);
      } else {
        with_cut(*each, [&](BoxCut& cut) { task_->add(cut, each->access); });
      }
    }
  }

  /// Null on the ranks that do not run it. Operand k of its frame is argument k.
  TaskBuilder* task() { return task_ ? &*task_ : nullptr; }

  [[gnu::noinline]] void finish(bool wait) {
    if (wait && task_) statement_->finish_kernels();
    statement_.reset();
    stand_ins_.write_back();
  }

 private:
  template <class Visit>
  static void with_cut(const Argument& argument, Visit visit) {
    std::optional<Footprint> halo;
    if (argument.refresh != nullptr) halo = argument.footprint(Reach::Kind::same);
    BoxCut cut(argument.view, argument.view.box(), halo ? &*halo : nullptr);
    visit(cut);
  }

  static void prepare_input(Argument& input, Arguments all) {
    for (const Argument* other : all) {
      if (!other->written() || other->view.store != input.view.store) continue;
      if (input.refresh == nullptr && input.view.mapping.apart_from(other->view.mapping)) continue;
      const Region read = input.refresh == nullptr
                              ? input.view.mapping.bounds()
                              : read_bounds(input.view, input.footprint(Reach::Kind::same));
      if (!other->view.mapping.bounds().overlaps(read)) continue;
      input.view.store = snapshot(input.view, input.footprint(Reach::Kind::same));
    }
    if (input.refresh != nullptr) refresh(input);
  }

  [[gnu::noinline]] static void refresh(const Argument& input) {
    const Source source{input.view, input.footprint(Reach::Kind::same), Access::read,
                        input.refresh};
    input.refresh(*input.view.store, std::vector<Source>(1, source));
  }

  void prepare_output(Argument& output) {
    const Layout& layout = output.view.layout();
    BoxCut cut(output.view, output.view.box());
    bool here = true;
    if (Fragment home; cut.home(home)) {
      here = layout.owner(home.tile) == where_;
    } else {
      cut.with_spans().for_each_fragment(
          [&](const Fragment& each) { here = here && layout.owner(each.tile) == where_; });
    }
    if (here) return;
    const Point& shape = output.view.mapping.shape;
    stand_ins_.replace(output, cut_axes(shape, shape, layout.rank, "extents", axis_by_size),
                       {.map = [this](const Point&, int) { return where_; }});
  }

  void exchange(Arguments arguments) {
    Exchange exchange(*statement_);
    for (const Argument* each : arguments) {
      if (each->written()) continue;
      with_cut(*each, [&](BoxCut& cut) { exchange.bring(cut.with_spans(), where_); });
    }
    exchange.commit();
  }

  int where_ = 0;
  StandIns stand_ins_;
  std::optional<Statement> statement_;
  std::optional<TaskBuilder> task_;
};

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
