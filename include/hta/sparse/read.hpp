#pragma once

#include <string>
#include <type_traits>

#include "hta/io/matrix_market_dense.hpp"
#include "hta/io/matrix_market_shares.hpp"
#include "hta/io/on_every_rank.hpp"
#include "hta/sparse/assemble.hpp"

namespace hta {
namespace detail {

/// Collective.
template <class T>
SparseHTA<T> read_sparse(Context& context, MatrixMarketReader& reader, const Tiling<2>& tiling,
                         const Options<2>& options) {
  static_assert(!std::is_integral_v<T>,
                "hta: a sparse matrix has floating-point or complex entries");
  LooseEntries<T> own(sparse_layout(context, tiling, options));
  for (OwnEntries<T> entries(context, reader, own.layout(), !reader.is_array());
       entries.next_round();) {
    run_on_every_rank(context, [&] {
      entries.for_each([&](const Point& at, const T& value) { own.add({at[0], at[1], value}); });
    });
  }
  return own.make_matrix(runtime_of(context));
}

}  // namespace detail

/// The matrix in a Matrix Market file, in tiles that depend on its shape alone. Entries at one
/// position add. Collective and blocking.
template <class T>
SparseHTA<T> read_matrix_market(Context& context, const std::string& path,
                                const Options<2>& options = {}) {
  return detail::as_call(runtime_of(context), "read_matrix_market()", [&] {
    auto reader = detail::open_matrix_market(context, path);
    const auto tiling = detail::default_sparse_tiling(reader.shape());
    return detail::read_sparse<T>(context, reader, tiling, options);
  });
}

/// The same in tiles of `size`.
template <class T>
SparseHTA<T> read_matrix_market(Context& context, const std::string& path, const Index<2>& size,
                                const Options<2>& options = {}) {
  return detail::as_call(runtime_of(context), "read_matrix_market()", [&] {
    auto reader = detail::open_matrix_market(context, path);
    return detail::read_sparse<T>(context, reader, Tiling<2>::by_size(reader.shape(), size),
                                  options);
  });
}

/// These two do the same with a file that is open already.
template <class T>
SparseHTA<T> read_matrix_market(MatrixMarketFile& file, const Options<2>& options = {}) {
  return detail::as_call(runtime_of(file), "read_matrix_market()", [&] {
    detail::MatrixMarketReader& reader = reader_of(file);
    return detail::read_sparse<T>(runtime_of(file).context(), reader,
                                  detail::default_sparse_tiling(file.shape()), options);
  });
}

template <class T>
SparseHTA<T> read_matrix_market(MatrixMarketFile& file, const Index<2>& size,
                                const Options<2>& options = {}) {
  return detail::as_call(runtime_of(file), "read_matrix_market()", [&] {
    detail::MatrixMarketReader& reader = reader_of(file);
    return detail::read_sparse<T>(runtime_of(file).context(), reader,
                                  Tiling<2>::by_size(file.shape(), size), options);
  });
}

}  // namespace hta
