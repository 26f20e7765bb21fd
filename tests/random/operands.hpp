#pragma once

// Random arrays and views, each paired with its model and its spelling.

#include <algorithm>
#include <hta/hta.hpp>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "layouts.hpp"
#include "model.hpp"
#include "script.hpp"

namespace random_test {

template <int N>
struct Operand {
  // Behind a pointer, because assigning to a view would copy values.
  std::shared_ptr<hta::View<double, N>> view;
  model::View model;
  std::string name;
  /// All of the array that `view` is part of.
  std::shared_ptr<hta::View<double, N>> array = view;

  hta::View<double, N>& operator*() const { return *view; }
  void reseat(const hta::View<double, N>& next) {
    view = std::make_shared<hta::View<double, N>>(next);
  }
};

/// A tiling to use again, with its model and its spelling.
template <int N>
struct Cuts {
  hta::Tiling<N> tiling;
  model::TileStarts starts;
  std::string name;
};

template <int N>
class Operands {
 public:
  struct Entry {
    hta::HTA<double, N> array;
    std::shared_ptr<model::Array> model;
    std::string name;
  };

  Operands(hta::Context& ctx, Script& script) : ctx_(ctx), script_(script) {}

  std::vector<std::unique_ptr<Entry>>& entries() { return entries_; }

  Point random_shape() {
    Point shape = script_.point(N, 1, typical_extent<N> * 3 / 2, model::unit_shape);
    if (script_.one_in(50)) shape[script_.between(0, N - 1)] = 0;
    return shape;
  }

  /// A new array of that shape, with random owners and values, and random tiles or `cuts`.
  Operand<N> add(const Point& shape, Need need = Need::nothing, const Cuts<N>* cuts = nullptr) {
    auto plain = std::make_shared<model::Array>();
    plain->values = {shape, std::vector<double>(model::volume(shape))};
    const std::string name = text(N == 1 ? 'v' : N == 2 ? 'A' : 'T', next_number_++);
    std::string line = text("HTA<double, ", N, "> ", name, "(ctx, ");
    Layouts<N> layouts(script_, *plain, line);
    const hta::Tiling<N> tiling = cuts ? cuts->tiling : layouts.tiling();
    if (cuts) {
      plain->tile_starts = cuts->starts;
      line += cuts->name;
    }
    const hta::Options<N> options = layouts.options(ctx_.ranks(), need);
    script_.note(line + ");");
    entries_.push_back(
        std::make_unique<Entry>(Entry{hta::HTA<double, N>(ctx_, tiling, options), plain, name}));

    const index_t salt = script_.between(0, 1000) + script_.value_shift;
    script_.note(text("generate(", name, ", pattern ", salt, ");"));
    Operand<N> all = whole(*entries_.back());
    // Most arrays with a codec get stretches of one value, often zero.
    const auto value = [salt, blocky = options.codec && salt % 3 != 0](Point i) {
      for (index_t& x : i) x /= blocky ? 1 + typical_extent<N> / 2 : 1;
      return blocky ? std::max(pattern(i, salt), 0.0) : pattern(i, salt);
    };
    hta::generate(*all, [value](hta::Index<N> i) { return value(to_point(i)); });
    all.model.write(model::tabulate(shape, value));
    return all;
  }

  static Operand<N> whole(Entry& entry) {
    return {std::make_shared<hta::View<double, N>>(entry.array), model::View(entry.model),
            entry.name};
  }

  Entry& any_entry() {
    if (entries_.empty()) add(random_shape());
    return *entries_[script_.between(0, std::ssize(entries_) - 1)];
  }

  Operand<N> any() { return narrowed(whole(any_entry())); }

  /// A view without absent tiles.
  Operand<N> target() {
    for (int attempt = 0; attempt < 8; ++attempt) {
      Entry& entry = any_entry();
      if (entry.model->absent.empty()) return narrowed(whole(entry));
    }
    return add(random_shape(), Need::all_tiles);
  }

  /// A view of that shape, of any array: the target's too.
  Operand<N> source(const Point& shape) {
    for (int attempt = 0; attempt < 12; ++attempt) {
      Operand<N> operand = attempt < 6 ? any() : whole(any_entry());
      const Point room = operand.model.shape();
      if (!fits(shape, room)) continue;
      if (shape != room) slice(operand, [&](int d) { return script_.steps(room[d], shape[d]); });
      return operand;
    }
    return add(shape);
  }

  /// A view of that shape without absent tiles, of any array but `other`.
  Operand<N> target(const Point& shape, const model::Array* other = nullptr) {
    const Operand<N> operand = source(shape);
    const model::Array& array = operand.model.array();
    return array.absent.empty() && &array != other ? operand : add(shape, Need::all_tiles);
  }

  /// A box of that shape in an array with an overlap.
  Operand<N> stencil_source(const Point& shape) {
    for (int attempt = 0; attempt < 12; ++attempt) {
      Operand<N> operand = whole(any_entry());
      const Point room = operand.model.shape();
      if (operand.model.array().overlap[0] == 0 || !fits(shape, room)) continue;
      if (shape == room) return operand;
      slice(operand, [&](int d) {
        const index_t begin = script_.between(0, room[d] - shape[d]);
        return model::Steps{begin, begin + shape[d], 1};
      });
      return operand;
    }
    return add(shape, Need::overlap);
  }

  Operand<N> narrowed(Operand<N> operand) {
    for (index_t depth = script_.between(0, 3); depth > 0; --depth) {
      const Point shape = operand.model.shape();
      const index_t kind = script_.between(0, 4);
      if (kind < 2) {
        slice(operand, [&](int d) { return script_.steps(shape[d]); });
      } else if (kind < 4 || model::volume(shape) == 0) {
        select_tiles(operand);
      } else {
        enter_tile(operand);
      }
    }
    return operand;
  }

  /// Slices the view to at most these extents.
  Operand<N> clipped(Operand<N> operand, const Point& most) {
    const Point room = operand.model.shape();
    if (fits(room, most)) return operand;
    slice(operand, [&](int d) { return script_.steps(room[d], std::min(room[d], most[d])); });
    return operand;
  }

  void slice(Operand<N>& operand, const std::function<model::Steps(int)>& choose) {
    std::array<hta::Range, N> ranges;
    operand.name += ".slice";
    for (int d = 0; d < N; ++d) {
      const model::Steps steps = choose(d);
      operand.model.keep_elements(d, steps);
      ranges[d] = spell(steps, d, operand.name);
    }
    operand.reseat(std::apply([&](auto... each) { return (*operand).slice(each...); }, ranges));
  }

 private:
  static bool fits(const Point& shape, const Point& room) {
    return std::equal(shape.begin(), shape.end(), room.begin(), std::less_equal<>());
  }

  static hta::Range spell(model::Steps steps, int d, std::string& name) {
    name += text(d == 0 ? "(" : ", ", "range(", steps.begin, ", ", steps.end,
                 steps.step == 1 ? "" : text(", ", steps.step), d == N - 1 ? "))" : ")");
    return hta::range(steps.begin, steps.end, steps.step);
  }

  void select_tiles(Operand<N>& operand) {
    std::array<hta::Range, N> ranges;
    for (int d = 0; d < N; ++d) {
      const model::Steps steps = script_.steps(std::ssize(operand.model.tiles(d)));
      operand.model.keep_tiles(d, steps);
      ranges[d] = spell(steps, d, operand.name);
    }
    operand.reseat(std::apply(*operand, ranges));
  }

  void enter_tile(Operand<N>& operand) {
    std::array<index_t, N> tile{};
    for (int d = 0; d < N; ++d) {
      tile[d] = script_.between(0, std::ssize(operand.model.tiles(d)) - 1);
      operand.model.keep_tiles(d, {tile[d], tile[d] + 1, 1});
      operand.name += text(d == 0 ? "(" : ", ", tile[d], d == N - 1 ? ")" : "");
    }
    operand.model.descend();
    operand.reseat(std::apply(*operand, tile));
  }

  hta::Context& ctx_;
  Script& script_;
  std::vector<std::unique_ptr<Entry>> entries_;
  int next_number_ = 0;
};

}  // namespace random_test
