#pragma once

#include <map>
#include <string>
#include <type_traits>
#include <utility>

#include "hta/core/bytes.hpp"
#include "hta/sparse/assemble.hpp"

namespace hta {
namespace detail {

template <class T, class Triplets>
void address_entries(const Triplets& entries, const Layout& layout,
                     std::map<int, std::string>& by_owner) {
  for (const auto& entry : entries) {
    const Index<2> at{entry.row, entry.column};
    if (at[0] < 0 || at[0] >= layout.shape[0] || at[1] < 0 || at[1] >= layout.shape[1])
      fail("assemble_parts(): the entry at ", at, " is outside the shape ", show(layout.shape, 2));
    const Point tile = layout.tile_at(to_point(at));
    if (!layout.present(tile))
      fail("assemble_parts(): the entry at ", at, " lies in an absent tile");
    append_record(by_owner[layout.owner(tile)], Triplet<T>(at[0], at[1], entry.value));
  }
}

}  // namespace detail

/// The sum of `parts` matrices, of which number k has the `Triplet`s `entries_of(k)`, anywhere.
/// Each part is made on one rank, and entries at one position add in the order of the parts.
/// Collective and blocking.
template <class T, class Entries>
SparseHTA<T> assemble_parts(Context& context, const Tiling<2>& tiling, index_t parts,
                            const Entries& entries_of, const Options<2>& options = {}) {
  static_assert(
      std::is_invocable_v<const Entries&, index_t>,
      "hta: assemble_parts takes a function from a part's number to a std::vector of Triplet");
  detail::Runtime& runtime = runtime_of(context);
  return detail::as_call(runtime, "assemble_parts()", [&] {
    if (parts < 0) detail::fail("assemble_parts() was given ", parts, " parts");
    detail::LooseEntries<T> own(detail::sparse_layout(context, tiling, options));
    for (index_t first = 0; first < parts; first += context.ranks()) {
      std::map<int, std::string> leaving;
      const index_t part = first + context.rank();
      detail::run_assembly(runtime, own.layout(), part < parts ? 1 : 0, [&](std::size_t) {
        detail::address_entries<T>(entries_of(part), own.layout(), leaving);
      });
      for (const std::string& bytes : detail::all_to_all(runtime, std::move(leaving)))
        detail::for_each_record<Triplet<T>>(bytes,
                                            [&](const Triplet<T>& entry) { own.add(entry); });
    }
    return own.make_matrix(runtime);
  });
}

/// The same in tiles that depend on the shape alone.
template <class T, class Entries>
SparseHTA<T> assemble_parts(Context& context, const Index<2>& shape, index_t parts,
                            const Entries& entries_of, const Options<2>& options = {}) {
  return assemble_parts<T>(context, detail::default_sparse_tiling(shape), parts, entries_of,
                           options);
}

}  // namespace hta
