#pragma once

#include <array>
#include <hta/hta.hpp>
#include <string>
#include <vector>

#include "codecs.hpp"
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

/// Extents vary about this, so that arrays of any rank have some hundred elements.
template <int N>
constexpr index_t typical_extent = std::array{0, 60, 14, 7, 4, 3, 3}[N];

enum class Need { nothing, all_tiles, overlap };

/// Draws the layout of one array, and writes it into the array's model and its line of the listing.
template <int N>
class Layouts {
 public:
  Layouts(Script& script, model::Array& plain, std::string& line)
      : script_(script), plain_(plain), line_(line) {}

  hta::Tiling<N> tiling() {
    const Point shape = plain_.values.shape;
    auto& top = plain_.tile_starts.emplace_back();
    for (int d = 0; d < model::axes; ++d) top[d].resize(shape[d]);
    hta::Tiling<N> result = script_.one_in(2) ? regular() : irregular();
    while (plain_.tile_starts.size() < 3 && script_.one_in(3)) {
      const Point size = tile_size();
      model::split(plain_, size);
      result = result.split(to_index<N>(size));
      line_ += text(".split(", to_index<N>(size), ')');
    }
    return result;
  }

  /// After `tiling`.
  hta::Options<N> options(int ranks, Need need) {
    hta::Options<N> result;
    choose_distribution(result, ranks);
    if (script_.one_in(3)) {
      result.order = hta::column_major;
      line_ += ", column_major";
    } else if (N == 3 && script_.one_in(2)) {
      const index_t first = script_.between(0, 2), step = script_.between(1, 2);
      const hta::Index<3> axes{first, (first + step) % 3, (first + 2 * step) % 3};
      result.order = hta::nested({axes[0], axes[1], axes[2]});
      line_ += text(", nested(", axes, ')');
    }
    if (need == Need::overlap || script_.one_in(2)) choose_shadows(result);
    if (need != Need::all_tiles && script_.one_in(6)) drop_tiles(result);
    choose_codec(result);
    return result;
  }

  /// Draws as many choices on any number of ranks, so that a seed always means one program.
  void choose_distribution(hta::Options<N>& options, int ranks) {
    const index_t kind = (script_.between(0, 5) + script_.owner_shift) % 6;
    const index_t salt = script_.between(0, 1000);
    Point grid = model::unit_shape;
    grid[salt % N] = 1 + salt / 7 % ranks;
    grid[salt / 3 % N] *= ranks / grid[salt % N];
    if (kind == 1) {
      options.distribution = hta::cyclic();
      line_ += ", cyclic()";
    } else if (kind == 2 || kind == 3) {
      const hta::Index<N> counts = to_index<N>(grid);
      options.distribution = kind == 2 ? hta::cyclic(counts) : hta::block(counts);
      line_ += text(kind == 2 ? ", cyclic(" : ", block(", counts, ')');
    } else if (kind == 4) {
      options.distribution = hta::mapped([=](hta::Index<N> tile) {
        return static_cast<int>(pattern(to_point(tile), salt) + 20) % ranks;
      });
      line_ += text(", mapped((pattern ", salt, " + 20) % ranks)");
    }
  }

 private:
  Point tile_size() {
    return script_.point(N, 1 + typical_extent<N> / 7, typical_extent<N>, model::unit_shape);
  }

  hta::Tiling<N> regular() {
    const Point size = tile_size();
    model::split(plain_, size);
    plain_.tile_starts.erase(plain_.tile_starts.begin());
    line_ += text("by_size(", to_index<N>(plain_.values.shape), ", ", to_index<N>(size), ')');
    return hta::Tiling<N>::by_size(to_index<N>(plain_.values.shape), to_index<N>(size));
  }

  hta::Tiling<N> irregular() {
    std::vector<std::vector<index_t>> cuts(N);
    line_ += text("by_cuts(", to_index<N>(plain_.values.shape), ", {");
    for (int d = 0; d < N; ++d) {
      model::List& starts = plain_.tile_starts[0][d];
      line_ += '{';
      for (index_t x = 1; x < std::ssize(starts); ++x) {
        starts[x] = script_.one_in(2 + typical_extent<N> / 4) ? x : starts[x - 1];
        if (starts[x] != x) continue;
        cuts[d].push_back(x);
        line_ += text(x, ',');
      }
      line_ += "},";
    }
    line_ += "})";
    return hta::Tiling<N>::by_cuts(to_index<N>(plain_.values.shape), cuts);
  }

  void choose_shadows(hta::Options<N>& options) {
    plain_.overlap = script_.point(N, 1, N < 3 ? 3 : 2);
    const index_t value = script_.between(0, 1) * 9;
    plain_.fixed_value = static_cast<double>(value);
    options.overlap = to_index<N>(plain_.overlap);
    line_ += text(", overlap ", to_index<N>(plain_.overlap));
    const std::array rules{hta::fixed(value), hta::periodic, hta::mirror, hta::wall(value),
                           hta::slope(value)};
    const std::array names{"fixed", "periodic", "mirror", "wall", "slope"};
    const index_t last = script_.one_in(3) ? 4 : 2;
    for (int d = 0; d < N; ++d) {
      const index_t low = script_.between(0, last);
      index_t high = last == 4 ? script_.between(0, last) : low;
      if (low == 1 || high == 1) high = low;
      plain_.edges[d] = {static_cast<model::Edge>(low), static_cast<model::Edge>(high)};
      options.boundary[d] = low == high ? rules[low] : hta::sides(rules[low], rules[high]);
      line_ += text(' ', names[low], low == high ? "" : text('|', names[high]));
    }
    line_ += text(" of ", value);
  }

  void choose_codec(hta::Options<N>& options) {
    const index_t kind = script_.between(0, 5);
    if (kind > 1) return;
    options.codec = kind == 0 ? hta::constant_leaves() : std::make_shared<WithoutZeros>();
    line_ += kind == 0 ? ", constant_leaves()" : ", a lossless codec";
  }

  void drop_tiles(hta::Options<N>& options) {
    const index_t salt = script_.between(0, 1000);
    options.present = [salt](hta::Index<N> tile) { return pattern(to_point(tile), salt) > -5; };
    line_ += text(", present where pattern ", salt, " > -5");
    for (index_t k = 0; k < std::ssize(plain_.values.data); ++k) {
      const Point element = model::point_at(k, plain_.values.shape);
      hta::Index<N> tile;
      for (int d = 0; d < N; ++d) {
        const model::List& starts = plain_.tile_starts[0][d];
        for (index_t x = 1; x <= element[d]; ++x) tile[d] += starts[x] == x ? 1 : 0;
      }
      plain_.absent.push_back(options.present(tile) ? 0 : 1);
    }
  }

  Script& script_;
  model::Array& plain_;
  std::string& line_;
};

}  // namespace random_test
