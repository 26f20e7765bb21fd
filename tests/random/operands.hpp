#pragma once

// Random arrays and views, each paired with its model and its spelling.

#include <hta/hta.hpp>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "model.hpp"
#include "script.hpp"

namespace random_test {

using hta::detail::text;

template <int N>
hta::Index<N> to_index(const Point& point) {
  hta::Index<N> index;
  for (int d = 0; d < N; ++d) index[d] = point[d];
  return index;
}

template <int N>
Point to_point(const hta::Index<N>& index, Point rest = {}) {
  for (int d = 0; d < N; ++d) rest[d] = index[d];
  return rest;
}

/// A small integer that tells positions apart.
inline double pattern(const Point& point, index_t salt) {
  for (const index_t x : point) salt = (salt * 31 + x * x + 7 * x) % 1009;
  return static_cast<double>(salt % 41 - 20);
}

template <int N>
struct Operand {
  // Behind a pointer, because assigning to a view would copy values.
  std::shared_ptr<hta::View<double, N>> view;
  model::View model;
  std::string name;

  hta::View<double, N>& operator*() const { return *view; }
  void reseat(const hta::View<double, N>& next) {
    view = std::make_shared<hta::View<double, N>>(next);
  }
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

  /// Extents vary about this, so that arrays of any rank have some hundred elements.
  static constexpr index_t typical_extent = std::array{0, 60, 14, 7, 4, 3, 3}[N];

  Point random_shape() {
    Point shape = script_.point(N, 1, typical_extent * 3 / 2, model::unit_shape);
    if (script_.one_in(50)) shape[script_.between(0, N - 1)] = 0;
    return shape;
  }

  /// A new array of that shape, with random tiles, owners and values.
  Operand<N> add(const Point& shape, hta::Options<N> options = {}, bool may_lack_tiles = true) {
    auto plain = std::make_shared<model::Array>();
    plain->values = {shape, std::vector<double>(model::volume(shape))};
    const std::string name = text('A', next_number_++);
    std::string line = text("HTA<double, ", N, "> ", name, "(ctx, ");
    const hta::Tiling<N> tiling = random_tiling(*plain, line);
    choose_distribution(options, line);
    if (script_.one_in(3)) {
      options.order = hta::column_major;
      line += ", column_major";
    }
    if (may_lack_tiles && script_.one_in(6)) drop_tiles(*plain, options, line);
    script_.note(line + ");");
    entries_.push_back(
        std::make_unique<Entry>(Entry{hta::HTA<double, N>(ctx_, tiling, options), plain, name}));

    const index_t salt = script_.between(0, 1000);
    script_.note(text("generate(", name, ", pattern ", salt, ");"));
    Operand<N> all = whole(*entries_.back());
    hta::generate(*all, [salt](hta::Index<N> i) { return pattern(to_point(i), salt); });
    all.model.write(model::tabulate(shape, [&](const Point& i) { return pattern(i, salt); }));
    return all;
  }

  static Operand<N> whole(Entry& entry) {
    return {std::make_shared<hta::View<double, N>>(entry.array), model::View(entry.model),
            entry.name};
  }

  Entry& any_entry() { return *entries_[script_.between(0, std::ssize(entries_) - 1)]; }

  Operand<N> any() { return narrowed(whole(any_entry())); }

  /// A view without absent tiles.
  Operand<N> target() {
    for (int attempt = 0; attempt < 8; ++attempt) {
      Entry& entry = any_entry();
      if (entry.model->absent.empty()) return narrowed(whole(entry));
    }
    return add(random_shape(), {}, false);
  }

  /// A view of that shape, of any array: the target's too.
  Operand<N> source(const Point& shape) {
    for (int attempt = 0; attempt < 12; ++attempt) {
      Operand<N> operand = attempt < 6 ? any() : whole(any_entry());
      const Point room = operand.model.shape();
      if (!std::equal(shape.begin(), shape.end(), room.begin(), std::less_equal<>())) continue;
      if (shape != room) slice(operand, [&](int d) { return script_.steps(room[d], shape[d]); });
      return operand;
    }
    return add(shape);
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

  hta::Tiling<N> random_tiling(model::Array& plain, std::string& line) {
    const Point shape = plain.values.shape;
    auto& top = plain.tile_starts.emplace_back();
    for (int d = 0; d < model::axes; ++d) top[d].resize(shape[d]);
    hta::Tiling<N> tiling = script_.one_in(2) ? regular(plain, line) : irregular(plain, line);
    while (plain.tile_starts.size() < 3 && script_.one_in(3)) {
      const Point size = tile_size();
      model::split(plain, size);
      tiling = tiling.split(to_index<N>(size));
      line += text(".split(", to_index<N>(size), ')');
    }
    return tiling;
  }

  Point tile_size() {
    return script_.point(N, 1 + typical_extent / 7, typical_extent, model::unit_shape);
  }

  hta::Tiling<N> regular(model::Array& plain, std::string& line) {
    const Point size = tile_size();
    model::split(plain, size);
    plain.tile_starts.erase(plain.tile_starts.begin());
    line += text("by_size(", to_index<N>(plain.values.shape), ", ", to_index<N>(size), ')');
    return hta::Tiling<N>::by_size(to_index<N>(plain.values.shape), to_index<N>(size));
  }

  hta::Tiling<N> irregular(model::Array& plain, std::string& line) {
    std::vector<std::vector<index_t>> cuts(N);
    line += text("by_cuts(", to_index<N>(plain.values.shape), ", {");
    for (int d = 0; d < N; ++d) {
      model::List& starts = plain.tile_starts[0][d];
      line += '{';
      for (index_t x = 1; x < std::ssize(starts); ++x) {
        starts[x] = script_.one_in(2 + typical_extent / 4) ? x : starts[x - 1];
        if (starts[x] != x) continue;
        cuts[d].push_back(x);
        line += text(x, ',');
      }
      line += "},";
    }
    line += "})";
    return hta::Tiling<N>::by_cuts(to_index<N>(plain.values.shape), cuts);
  }

  /// Draws as many choices on any number of ranks, so that a seed always means one program.
  void choose_distribution(hta::Options<N>& options, std::string& line) {
    const index_t kind = script_.between(0, 5);
    const index_t salt = script_.between(0, 1000);
    const int ranks = ctx_.ranks();
    Point grid = model::unit_shape;
    grid[salt % N] = 1 + salt / 7 % ranks;
    grid[salt / 3 % N] *= ranks / grid[salt % N];
    if (kind == 1) {
      options.distribution = hta::cyclic();
      line += ", cyclic()";
    } else if (kind == 2 || kind == 3) {
      const hta::Index<N> counts = to_index<N>(grid);
      options.distribution = kind == 2 ? hta::cyclic(counts) : hta::block(counts);
      line += text(kind == 2 ? ", cyclic(" : ", block(", counts, ')');
    } else if (kind == 4) {
      options.distribution = hta::mapped([=](hta::Index<N> tile) {
        return static_cast<int>(pattern(to_point(tile), salt) + 20) % ranks;
      });
      line += text(", mapped((pattern ", salt, " + 20) % ranks)");
    }
  }

  void drop_tiles(model::Array& plain, hta::Options<N>& options, std::string& line) {
    const index_t salt = script_.between(0, 1000);
    options.present = [salt](hta::Index<N> tile) { return pattern(to_point(tile), salt) > -5; };
    line += text(", present where pattern ", salt, " > -5");
    for (index_t k = 0; k < std::ssize(plain.values.data); ++k) {
      const Point element = model::point_at(k, plain.values.shape);
      hta::Index<N> tile;
      for (int d = 0; d < N; ++d) {
        const model::List& starts = plain.tile_starts[0][d];
        for (index_t x = 1; x <= element[d]; ++x) tile[d] += starts[x] == x ? 1 : 0;
      }
      plain.absent.push_back(options.present(tile) ? 0 : 1);
    }
  }

  hta::Context& ctx_;
  Script& script_;
  std::vector<std::unique_ptr<Entry>> entries_;
  int next_number_ = 0;
};

}  // namespace random_test
