#pragma once

#include <algorithm>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hta/array/assign.hpp"
#include "hta/array/hta.hpp"
#include "hta/io/matrix_market_reader.hpp"
#include "hta/io/matrix_market_writer.hpp"
#include "hta/io/on_every_rank.hpp"
#include "hta/runtime/statement.hpp"

namespace hta {
namespace detail {

/// Collective: if one rank cannot read the header, or names another file, all throw.
[[gnu::cold]] inline MatrixMarketReader open_matrix_market(Context& context,
                                                           const std::string& path) {
  std::optional<MatrixMarketReader> reader;
  run_on_every_rank(context, [&] { reader.emplace(path); });
  require_same_path(context, path);
  return std::move(*reader);
}

template <class T>
void add_own_entries(MatrixMarketReader& reader, const Store& store) {
  const Layout& layout = store.layout();
  reader.for_each<T>([&](index_t row, index_t column, const T& value) {
    // A vector lies along either axis of the file, and the other index is 0.
    const Point at =
        layout.rank == 1 ? to_point(Index<1>{row + column}) : to_point(Index<2>{row, column});
    const Point tile = layout.tile_at(at);
    if (const LocalTile* own = store.find(tile)) {
      reader.add(*reinterpret_cast<T*>(store.address(*own, at)), value);
    } else if (value != T{} && !layout.present(tile)) {
      reader.reject("the entry lies in an absent tile");
    }
  });
}

/// Collective and blocking. Adds the file's entries to `array`, each rank those of its own tiles.
template <class T, int N>
void read_entries(MatrixMarketReader& reader, HTA<T, N>& array) {
  static_assert(N <= 2, "hta: a Matrix Market file holds a vector or a matrix");
  const Index<2> wanted{array.shape()[0], N == 1 ? 1 : array.shape()[N - 1]};
  if (reader.shape() != wanted && (N != 1 || reader.shape() != Index<2>{1, wanted[0]})) {
    fail(reader.path(), " is ", reader.shape()[0], " x ", reader.shape()[1], ", and ", wanted[0],
         " x ", wanted[1], " is wanted");
  }
  const Selection& whole = selection_of(array);
  const Store& store = *whole.store;
  store.runtime().require_unfused("reading a file");
  std::exception_ptr failure;
  {
    const Statement statement(store.runtime(), "read_matrix_market", whole.hash());
    statement.wrote(whole);
    TaskBuilder task = statement.task();
    for (const LocalTile& tile : store.tiles()) task.use(store, tile, tile.box, Access::update);
    task.submit([&](Frame&) {
      try {
        add_own_entries<T>(reader, store);
      } catch (...) {
        failure = std::current_exception();
      }
    });
    statement.finish();
  }
  run_on_every_rank(store.runtime().context(), [&] {
    if (failure) std::rethrow_exception(failure);
  });
}

/// Visits the elements in column-major order, a bounded number at a time, on every rank.
template <class T, int N, class Visit>
void gather_by_columns(const Selection& view, const Visit& visit) {
  constexpr index_t most = index_t{1} << 18;
  const index_t rows = view.mapping.shape[0];
  const index_t columns = N == 1 ? 1 : view.mapping.shape[1];
  const index_t width = std::max<index_t>(most / std::max<index_t>(rows, 1), 1);
  for (index_t left = 0; left < columns; left += width) {
    for (index_t top = 0; top < rows; top += most) {
      Selection part = view;
      part.mapping.narrow(0, top, std::min(most, rows - top));
      if constexpr (N == 2) {
        part.mapping.narrow(1, left, std::min(width, columns - left));
        part.mapping.permute(to_point(Index<2>{1, 0}));
      }
      visit(gather(View<const T, N>(part)));
    }
  }
}

}  // namespace detail

/// What the header of a Matrix Market file says.
struct MatrixMarketInfo {
  Index<2> shape;
  bool is_complex = false;
};

/// Reads the header alone, so that a program can make an array to suit it. Collective and blocking.
inline MatrixMarketInfo matrix_market_info(Context& context, const std::string& path) {
  return detail::as_call(runtime_of(context), "matrix_market_info()", [&]() -> MatrixMarketInfo {
    const auto reader = detail::open_matrix_market(context, path);
    return {reader.shape(), reader.is_complex()};
  });
}

/// Sets a dense matrix or vector to the file's, which has its shape. Collective and blocking.
template <detail::Array A>
void read_matrix_market(const std::string& path, A&& array) {
  detail::as_call(detail::runtime_in(array), "read_matrix_market()", [&] {
    auto reader = detail::open_matrix_market(array.context(), path);
    auto values = like(array);
    detail::read_entries(reader, values);
    array = values;
  });
}

/// Writes a dense matrix, or a vector as one column, from rank 0. A failure leaves an older file
/// whole. Collective and blocking.
template <detail::Shaped E>
void write_matrix_market(const std::string& path, const E& value) {
  static_assert(E::rank <= 2, "hta: a Matrix Market file holds a vector or a matrix");
  using T = typename E::value_type;
  detail::as_call(detail::runtime_in(value), "write_matrix_market()", [&] {
    const detail::Selection view = detail::readable(value);
    detail::require_same_path(view.runtime().context(), path);
    const auto on_first_rank = [&](const auto& action) {
      detail::run_on_every_rank(view.runtime().context(), [&] {
        if (view.runtime().rank() == 0) action();
      });
    };
    const Index<2> shape{view.mapping.shape[0], E::rank == 1 ? 1 : view.mapping.shape[1]};
    std::optional<detail::MatrixMarketWriter<T>> writer;
    on_first_rank([&] { writer.emplace(path, shape); });
    detail::gather_by_columns<T, E::rank>(view, [&](const std::vector<T>& values) {
      on_first_rank([&] {
        for (const T& element : values) writer->put(element);
      });
    });
    on_first_rank([&] { writer->commit(); });
  });
}

}  // namespace hta
