#pragma once

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "hta/array/assign.hpp"
#include "hta/array/movement.hpp"
#include "hta/io/draft.hpp"
#include "hta/io/file.hpp"
#include "hta/io/file_leaves.hpp"
#include "hta/io/npy_header.hpp"
#include "hta/io/on_every_rank.hpp"

namespace hta {
namespace detail {

[[gnu::cold]] inline void check_npy_size(const NpyHeader& header, const File& file,
                                         const std::string& path, int ranks) {
  const std::string array = text(header.type_name, " of shape ", npy_shape_text(header.shape));
  index_t room = max_elements;
  for (const index_t extent : header.shape) room /= std::max<index_t>(extent, 1);
  if (room < header.type.size) fail(path, ": found ", array, ", wanted at most 2^56 bytes");

  index_t bytes = header.type.size;
  for (const index_t extent : header.shape) bytes *= extent;
  if (const index_t found = file.size() - header.data_offset; found < bytes) {
    fail(path, ": truncated: found ", found, " bytes of data, wanted ", bytes, " for ", array);
  }
  const index_t memory = index_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
  const index_t share = bytes / ranks * (header.column_major ? 2 : 1);
  if (share > memory) {
    fail(path, ": reading ", array, " takes ", share, " bytes on each of ", ranks,
         " ranks, and a machine has ", memory);
  }
}

/// Collective. Opens a file that holds `rank` dimensions of `type`, whole.
[[gnu::cold]] inline NpyHeader open_npy(const Context& context, const std::string& path,
                                        NpyType type, int dims, std::optional<File>& file) {
  require_same_path(context, path);
  NpyHeader header;
  std::string bytes;
  const std::string first_bytes = on_every_rank(context, [&] {
    file.emplace(path, O_RDONLY, path);
    bytes.resize(std::min(file->size(), npy_header_limit));
    file->read(0, bytes.data(), std::ssize(bytes));
    header = NpyHeaderParser(path, bytes).parse();
    if (header.type != type || std::ssize(header.shape) != dims) {
      fail(path, ": found a ", header.shape.size(), "-D array of ", header.type_name,
           " with shape ", npy_shape_text(header.shape), ", wanted a ", dims, "-D array of ",
           npy_type_name(type));
    }
    check_npy_size(header, *file, path, context.ranks());
    bytes.resize(header.data_offset);
    return bytes;
  });
  run_on_every_rank(context, [&] {
    if (bytes != first_bytes) fail(path, " is not the file that rank 0 sees");
  });
  return header;
}

/// Turns a file's elements into valid values of this machine.
inline void repair_npy(const NpyHeader& header, std::vector<char>& bytes) {
  if (header.type.kind == 'b') {
    repair_bools(bytes);
  } else if (header.swapped && header.type.kind != 'V') {
    const index_t unit = header.type.size / (header.type.kind == 'c' ? 2 : 1);
    for (auto at = bytes.begin(); at != bytes.end(); at += unit) std::reverse(at, at + unit);
  }
}

/// Collective. Fills a whole array, which has the shape of the file's row-major elements.
[[gnu::cold]] inline void read_npy_file(const File& file, const std::string& path,
                                        const NpyHeader& header, const Selection& array) {
  const FileArray elements(file, header.data_offset, array.box(), header.type.size);
  const auto repair = [&](std::vector<char>& bytes) { repair_npy(header, bytes); };
  read_leaves(array, elements, repair, path);
  run_on_every_rank(runtime_of(array).context(), [&] { elements.check(); });
}

/// Collective. Writes a draft, then puts it in place.
[[gnu::cold]] inline void write_npy_file(const std::string& path, NpyType type,
                                         const Selection& view) {
  const Context& context = runtime_of(view).context();
  require_same_path(context, path);
  const AnyBox whole = view.box();
  const Point shape = whole.shape();
  const std::string header = format_npy_header(type, {&shape[0], &shape[0] + whole.dims});
  std::optional<Draft> draft;
  const std::string draft_path = on_every_rank(context, [&]() -> std::string {
    if (context.rank() != 0) return "";
    const File start(draft.emplace(path).path(), O_WRONLY, path);
    start.resize(std::ssize(header) + whole.volume() * type.size);
    start.write(0, header.data(), std::ssize(header));
    return draft->path();
  });
  std::optional<File> file;
  run_on_every_rank(context, [&] { file.emplace(draft_path, O_WRONLY, path); });
  const FileArray elements(*file, std::ssize(header), whole, type.size);
  write_leaves(view, elements);
  run_on_every_rank(context, [&] {
    elements.check();
    file->flush();
  });
  run_on_every_rank(context, [&] {
    if (draft) draft->commit();
  });
}

}  // namespace detail

/// Collective. Reads a NumPy file of exactly this element type and number of dimensions, in either
/// memory order and byte order, into the tiles that `HTA<T, N>(context, shape)` would have.
template <class T, int N>
HTA<T, N> read_npy(Context& context, const std::string& path) {
  return detail::as_call(runtime_of(context), "read_npy()", [&] {
    std::optional<detail::File> file;
    const detail::NpyHeader header = detail::open_npy(context, path, detail::npy_type<T>, N, file);
    Index<N> shape;
    Index<N> stored_shape;  // a column-major file is a row-major file of the transpose
    for (int d = 0; d < N; ++d) {
      shape[d] = header.shape[d];
      stored_shape[header.column_major ? N - 1 - d : d] = header.shape[d];
    }

    HTA<T, N> stored(context, stored_shape);
    detail::read_npy_file(*file, path, header, selection_of(stored));
    if (!header.column_major) return stored;

    HTA<T, N> result(context, shape);
    result = transpose(stored);
    return result;
  });
}

/// Collective. Writes an array, a view or an expression as a NumPy file, which is complete on
/// return. If it throws, an older file of that name is untouched.
template <detail::Shaped E>
void write_npy(const std::string& path, const E& value) {
  detail::as_call(detail::runtime_in(value), "write_npy()", [&] {
    detail::write_npy_file(path, detail::npy_type<typename E::value_type>, detail::readable(value));
  });
}

}  // namespace hta
