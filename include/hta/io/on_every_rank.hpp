#pragma once

#include <exception>
#include <new>
#include <string>
#include <string_view>

#include "hta/core/error.hpp"
#include "hta/core/function_ref.hpp"
#include "hta/executor/context.hpp"
#include "hta/io/draft.hpp"
#include "hta/runtime/blocking.hpp"

namespace hta::detail {

/// Collective. Runs a step that may fail on some ranks only, as anything with files may, and throws
/// the lowest such rank's failure as an `Error` on all of them. Otherwise returns rank 0's result.
[[gnu::cold]] inline std::string on_every_rank(const Context& context,
                                               FunctionRef<std::string()> step) {
  // Failures sort before results, and each by its rank, which has ten digits.
  const std::string rank = text(index_t{1'000'000'000} + context.rank());
  const std::string place = context.rank() > 0 ? text(" (on rank ", context.rank(), ')') : "";
  std::string outcome;
  try {
    outcome = text('r', rank, step());
  } catch (const std::bad_alloc&) {
    outcome = text('f', rank, "out of memory", place);
  } catch (const std::exception& error) {
    outcome = text('f', rank, error.what(), place);
  }
  outcome = least_of_all(runtime_of(context), outcome);
  if (outcome[0] == 'f') fail(outcome.substr(1 + rank.size()));
  return outcome.substr(1 + rank.size());
}

/// The same for a step without a result.
[[gnu::cold]] inline void run_on_every_rank(const Context& context, FunctionRef<void()> step) {
  on_every_rank(context, [&] {
    step();
    return std::string();
  });
}

/// Collective. Throws on all ranks unless they give the same `names`, which are `what`.
[[gnu::cold]] inline void require_same(const Context& context, std::string_view what,
                                       const std::string& names) {
  const auto all = all_gather(runtime_of(context), names);
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] == all[0]) continue;
    fail("the ranks name different ", what, ": ", all[0], " on rank 0, and ", all[rank],
         " on rank ", rank);
  }
}

[[gnu::cold]] inline void require_same_path(const Context& context, const std::string& path) {
  require_same(context, "files", text('"', path, '"'));
}

}  // namespace hta::detail
