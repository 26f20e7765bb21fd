#pragma once

#include <string>

#include "hta/executor/context.hpp"
#include "hta/io/draft.hpp"
#include "hta/io/on_every_rank.hpp"

namespace hta {

/// Throws now if rank 0 could not write that file, before any work is lost on it. It changes no
/// file, and does not try a pipe or a device. Collective and blocking.
[[gnu::cold]] inline void require_writable(Context& context, const std::string& path) {
  detail::as_call(runtime_of(context), "require_writable()", [&] {
    detail::run_on_every_rank(context, [&] {
      if (context.rank() == 0 && !detail::is_stream(path)) static_cast<void>(detail::Draft(path));
    });
  });
}

}  // namespace hta
