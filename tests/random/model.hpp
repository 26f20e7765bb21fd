#pragma once

// What arrays and views mean, in plain loops over flat vectors. It uses nothing of the library.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <vector>

namespace model {

using index_t = std::int64_t;
constexpr int axes = 6;

/// Past an array's last axis, an index is 0 and an extent is 1.
using Point = std::array<index_t, axes>;
using List = std::vector<index_t>;

constexpr Point unit_shape{1, 1, 1, 1, 1, 1};

inline index_t volume(const Point& shape) {
  return std::accumulate(shape.begin(), shape.end(), index_t{1}, std::multiplies<>());
}

inline Point point_at(index_t position, const Point& shape) {
  Point point{};
  for (int d = axes - 1; d >= 0; --d) {
    point[d] = position % shape[d];
    position /= shape[d];
  }
  return point;
}

/// Row-major.
struct Values {
  Point shape;
  std::vector<double> data;

  index_t position(const Point& point) const {
    index_t result = 0;
    for (int d = 0; d < axes; ++d) result = result * shape[d] + point[d];
    return result;
  }

  double operator[](const Point& point) const { return data.at(position(point)); }
};

inline Values tabulate(const Point& shape, const std::function<double(const Point&)>& value) {
  Values result{shape, {}};
  for (index_t k = 0; k < volume(shape); ++k) result.data.push_back(value(point_at(k, shape)));
  return result;
}

enum class Edge { fixed, periodic, mirror, wall, slope };

/// For each level and axis, the first element of the tile that holds each element.
using TileStarts = std::vector<std::array<List, axes>>;

struct Array {
  Values values;
  TileStarts tile_starts;
  /// For each element; empty if every tile is present.
  std::vector<char> absent;
  Point overlap{};
  /// At the low end of each axis, and at the high one.
  std::array<std::array<Edge, 2>, axes> edges{};
  double fixed_value = 0;

  /// Any index, past the edges too.
  double extended(Point point) const {
    for (int d = axes - 1; d >= 0; --d) {
      const index_t n = values.shape[d];
      if (point[d] >= 0 && point[d] < n) continue;
      const bool high = point[d] >= n;
      const index_t depth = high ? point[d] - n : -1 - point[d];
      const Edge edge = edges[d][high];
      if (edge == Edge::fixed) return fixed_value;
      point[d] = high == (edge == Edge::periodic) ? depth : n - 1 - depth;
      if (edge == Edge::wall) return 2 * fixed_value - extended(point);
      return extended(point) + (edge == Edge::slope ? (2 * depth + 1) * fixed_value : 0);
    }
    return values[point];
  }
};

/// Adds a level that cuts each leaf into tiles of `size`.
inline void split(Array& array, const Point& size) {
  auto level = array.tile_starts.back();
  for (int d = 0; d < axes; ++d) {
    for (index_t x = 0; x < std::ssize(level[d]); ++x) {
      level[d][x] += (x - level[d][x]) / size[d] * size[d];
    }
  }
  array.tile_starts.push_back(level);
}

/// Every `step`-th index from `begin` up to `end`.
struct Steps {
  index_t begin = 0;
  index_t end = 1;
  index_t step = 1;
};

class View {
 public:
  explicit View(std::shared_ptr<Array> array) : array_(std::move(array)) {
    for (int d = 0; d < axes; ++d) {
      picks_[d].resize(array_->values.shape[d]);
      std::iota(picks_[d].begin(), picks_[d].end(), 0);
    }
  }

  const Array& array() const { return *array_; }

  Point shape() const {
    Point result{};
    for (int d = 0; d < axes; ++d) result[d] = std::ssize(picks_[d]);
    return result;
  }

  /// The array's index of the view's element.
  Point global(Point point) const {
    for (int d = 0; d < axes; ++d) point[d] = picks_[d].at(point[d]);
    return point;
  }

  Values read() const {
    return tabulate(shape(), [&](const Point& i) { return array_->values[global(i)]; });
  }

  /// Absent tiles stay zero.
  void write(const Values& values) const {
    for (index_t k = 0; k < std::ssize(values.data); ++k) {
      const index_t at = array_->values.position(global(point_at(k, values.shape)));
      if (array_->absent.empty() || array_->absent[at] == 0) {
        array_->values.data[at] = values.data[k];
      }
    }
  }

  /// The view's elements along an axis, grouped by the tile that holds them.
  std::vector<List> tiles(int d) const {
    const List& starts = array_->tile_starts[level_][d];
    std::vector<List> groups;
    for (const index_t x : picks_[d]) {
      if (groups.empty() || starts[groups.back().back()] != starts[x]) groups.emplace_back();
      groups.back().push_back(x);
    }
    return groups;
  }

  void keep_elements(int d, Steps steps) {
    List kept;
    for (index_t k = steps.begin; k < steps.end; k += steps.step) kept.push_back(picks_[d].at(k));
    picks_[d] = kept;
  }

  void keep_tiles(int d, Steps steps) {
    const std::vector<List> groups = tiles(d);
    picks_[d].clear();
    for (index_t k = steps.begin; k < steps.end; k += steps.step) {
      picks_[d].insert(picks_[d].end(), groups.at(k).begin(), groups.at(k).end());
    }
  }

  void descend() { level_ = std::min(level_ + 1, array_->tile_starts.size() - 1); }

 private:
  std::shared_ptr<Array> array_;
  std::array<List, axes> picks_;
  std::size_t level_ = 0;
};

}  // namespace model
