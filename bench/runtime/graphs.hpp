#pragma once

#include <chrono>

// Task graphs over a grid of tiles, for any runtime. `task(out, in, in)` takes tile positions.

namespace bench {

struct At {
  int row;
  int column;
};

/// Tiled LU on 64 x 64 tiles: 89,440 tasks.
struct LuGraph {
  static constexpr int rows = 64;
  static constexpr int columns = 64;

  template <class Task>
  static void submit(Task task) {
    for (int k = 0; k < rows; ++k) {
      task(At{k, k});
      for (int j = k + 1; j < rows; ++j) task(At{k, j}, At{k, k});
      for (int i = k + 1; i < rows; ++i) task(At{i, k}, At{k, k});
      for (int i = k + 1; i < rows; ++i) {
        for (int j = k + 1; j < rows; ++j) task(At{i, j}, At{i, k}, At{k, j});
      }
    }
  }
};

/// 200 steps of a periodic stencil on two rows of 64 tiles.
struct StencilGraph {
  static constexpr int rows = 2;
  static constexpr int columns = 64;

  template <class Task>
  static void submit(Task task) {
    for (int step = 0; step < 200; ++step) {
      const int from = step % 2;
      for (int j = 0; j < columns; ++j) {
        task(At{1 - from, j}, At{from, (j + columns - 1) % columns}, At{from, (j + 1) % columns});
      }
    }
  }
};

template <class Graph>
long task_count() {
  long count = 0;
  Graph::submit([&](auto...) { ++count; });
  return count;
}

/// A task's work: a chain of `steps` dependent operations.
inline double work(double x, long steps) {
  for (long k = 0; k < steps; ++k) x = 0.5 * x + 1;
  return x;
}

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench
