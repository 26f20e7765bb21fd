#pragma once

#include <unistd.h>

#include <algorithm>

#include "hta/core/index.hpp"
#include "hta/core/linkage.hpp"

// The sizes of this machine's caches, in bytes. They decide the order of work, and never a result.

namespace hta::detail {

/// A core's second level.
[[gnu::cold]] HTA_ONCE index_t private_cache() {
  constexpr index_t least = 512 << 10;
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const index_t size = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return std::clamp(size, least, 8 * least);
#else
  return least;
#endif
}

/// Half a core's share of the last level, within
/// bounds, since virtual machines report caches that they share.
[[gnu::cold]] HTA_ONCE index_t cache_per_thread() {
  constexpr index_t least = 2 << 20;
#ifdef _SC_LEVEL3_CACHE_SIZE
  static const index_t share = sysconf(_SC_LEVEL3_CACHE_SIZE) / sysconf(_SC_NPROCESSORS_ONLN);
  return std::clamp(share / 2, least, 4 * least);
#else
  return least;
#endif
}

}  // namespace hta::detail
