#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hta/core/function_ref.hpp"
#include "hta/plan/selection.hpp"
#include "hta/runtime/runtime.hpp"

// Collective calls that wait, and bring values out of the task graph to the program.

namespace hta::detail {

/// The one element of `view`, into `value`.
void fetch_element(const Selection& view, std::byte* value);

/// All of `view` in row-major order, into `out`.
void gather_values(const Selection& view, std::byte* out);

/// Every rank's bytes, by rank. For small things, such as errors. A dry run assumes that all ranks
/// say the same.
std::vector<std::string> all_gather(Runtime& runtime, std::string_view mine);

/// The first of all ranks' bytes in alphabetical order. A dry run takes this rank's.
std::string least_of_all(Runtime& runtime, std::string_view mine);

/// Rank 0 is given every other rank's bytes, one rank at a time.
void gather_in_turn(Runtime& runtime, std::string_view mine,
                    FunctionRef<void(std::string_view)> take);

struct Addressed {
  int to = 0;
  std::string bytes;
  int from = 0;  ///< `all_to_all` sets it.
};

/// All that is addressed to this rank, in the order of the senders, whom it need not know. In a dry
/// run only what a rank addresses to itself arrives.
std::vector<std::string> all_to_all(Runtime& runtime, std::vector<Addressed> items);

/// The same for bytes by their receivers.
inline std::vector<std::string> all_to_all(Runtime& runtime, std::map<int, std::string> by_rank) {
  std::vector<Addressed> items;
  items.reserve(by_rank.size());
  for (auto& [rank, bytes] : by_rank) items.push_back({rank, std::move(bytes)});
  return all_to_all(runtime, std::move(items));
}

/// Calls `fill(memory)` in one task that has this rank's tiles of the whole array `view`, at their
/// offsets from `memory`, and waits for it. A rank without tiles calls it only if `on_every_rank`.
void fill_own_tiles(const char* name, const Selection& view, Access access, bool on_every_rank,
                    FunctionRef<void(std::byte*)> fill);

/// Where an element of one of this rank's tiles is, to read and write.
using ElementFinder = FunctionRef<std::byte*(const LocalTile&, const Point&)>;

/// The same on every rank, for updating elements in any order, also those of a composite array.
void update_own_elements(const char* name, const Selection& view,
                         FunctionRef<void(ElementFinder)> update);

}  // namespace hta::detail
