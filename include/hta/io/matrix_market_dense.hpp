#pragma once

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hta/array/assign.hpp"
#include "hta/array/hta.hpp"
#include "hta/io/matrix_market_shares.hpp"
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

template <int N>
void require_file_shape(const MatrixMarketReader& reader, const Index<N>& shape) {
  static_assert(N <= 2, "hta: a Matrix Market file holds a vector or a matrix");
  const Index<2> wanted{shape[0], N == 1 ? 1 : shape[N - 1]};
  if (reader.shape() != wanted && (N != 1 || reader.shape() != Index<2>{1, wanted[0]})) {
    fail(reader.path(), " is ", reader.shape()[0], " x ", reader.shape()[1], ", and ", wanted[0],
         " x ", wanted[1], " is wanted");
  }
}

/// Collective and blocking. Adds the file's entries to `array`, which has its shape, each rank
/// those of its own tiles.
template <class T, int N>
void read_entries(MatrixMarketReader& reader, HTA<T, N>& array) {
  const Selection& whole = selection_of(array);
  runtime_of(whole).require_unfused("reading a file");
  const Geometry& own = *whole.array();
  // A zero would make a constant leaf dense.
  for (OwnEntries<T> entries(array.context(), reader, own.layout(), !own.layout().composite);
       entries.next_round();) {
    std::exception_ptr failure;
    update_own_elements("read_matrix_market", whole, [&](ElementFinder find) {
      try {
        entries.for_each([&](const Point& at, const T& value) {
          reader.add(*reinterpret_cast<T*>(find(*own.find(own.layout().tile_at(at)), at)), value);
        });
      } catch (...) {
        failure = std::current_exception();
      }
    });
    run_on_every_rank(array.context(), [&] {
      if (failure) std::rethrow_exception(failure);
    });
  }
}

/// Visits the elements in column-major order, a bounded number at a time, on every rank.
template <class T, int N, class Visit>
void gather_by_columns(const Selection& view, const Visit& visit) {
  constexpr index_t most = index_t{1} << 18;
  const index_t rows = view.mapping().shape[0];
  const index_t columns = N == 1 ? 1 : view.mapping().shape[1];
  const index_t width = std::max<index_t>(most / std::max<index_t>(rows, 1), 1);
  for (index_t left = 0; left < columns; left += width) {
    for (index_t top = 0; top < rows; top += most) {
      Selection part = view;
      part.edit().narrow(0, top, std::min(most, rows - top));
      if constexpr (N == 2) {
        part.edit().narrow(1, left, std::min(width, columns - left));
        part.edit().permute(to_point(Index<2>{1, 0}));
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

/// An open Matrix Market file of which the header has been read. A program can choose an element
/// type and a layout to suit it, and then read the entries once, even from a pipe.
class MatrixMarketFile {
 public:
  /// Collective and blocking.
  MatrixMarketFile(Context& context, const std::string& path)
      : runtime_(runtime_of(context).shared_from_this()),
        reader_(detail::as_call(*runtime_, "MatrixMarketFile()",
                                [&] { return detail::open_matrix_market(context, path); })) {}

  Index<2> shape() const { return reader_.shape(); }
  bool is_complex() const { return reader_.is_complex(); }
  /// How many a coordinate file announces, before mirroring; 0 for an array.
  index_t coordinate_entries() const { return reader_.is_array() ? 0 : reader_.listed_entries(); }

 private:
  friend detail::Runtime& runtime_of(const MatrixMarketFile& file) { return *file.runtime_; }

  friend detail::MatrixMarketReader& reader_of(MatrixMarketFile& file) {
    file.runtime_->require_open();
    file.runtime_->require_unfused("reading a file");
    if (file.reader_.started()) detail::fail(file.reader_.path(), " has been read already");
    return file.reader_;
  }

  std::shared_ptr<detail::Runtime> runtime_;
  detail::MatrixMarketReader reader_;
};

/// Sets a dense matrix or vector to the file's, which has its shape. There is no temporary array,
/// so a fault among the entries leaves `array` partly read. Collective and blocking.
template <class T, int N>
void read_matrix_market(MatrixMarketFile& file, HTA<T, N>& array) {
  detail::as_call(detail::runtime_in(array), "read_matrix_market()", [&] {
    detail::MatrixMarketReader& reader = reader_of(file);
    if (&runtime_of(file) != &detail::runtime_in(array))
      detail::fail("the file and the array belong to different contexts");
    detail::require_file_shape(reader, array.shape());
    array = T{};
    detail::read_entries(reader, array);
  });
}

/// Sets a dense matrix or vector to the file's, which has its shape. Collective and blocking.
template <detail::Array A>
void read_matrix_market(const std::string& path, A&& array) {
  detail::as_call(detail::runtime_in(array), "read_matrix_market()", [&] {
    auto reader = detail::open_matrix_market(array.context(), path);
    detail::require_file_shape(reader, array.shape());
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
    detail::require_same_path(runtime_of(view).context(), path);
    const auto on_first_rank = [&](const auto& action) {
      detail::run_on_every_rank(runtime_of(view).context(), [&] {
        if (runtime_of(view).rank() == 0) action();
      });
    };
    const Index<2> shape{view.mapping().shape[0], E::rank == 1 ? 1 : view.mapping().shape[1]};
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
