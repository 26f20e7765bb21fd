#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hta/runtime/arguments.hpp"
#include "hta/runtime/for_each_leaf.hpp"
#include "hta/runtime/statement.hpp"

namespace hta::detail {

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

}  // namespace hta::detail
