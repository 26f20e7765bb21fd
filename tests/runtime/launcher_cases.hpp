#pragma once

#include <vector>

#include "hta/executor/launcher.hpp"
#include "support/harness.hpp"

namespace test::launcher {

inline cpu_set_t processors(int begin, int end) {
  cpu_set_t mask{};
  for (int cpu = begin; cpu < end; ++cpu) CPU_SET(cpu, &mask);
  return mask;
}

TEST_CASE("each processor is divided among the ranks that may use it") {
  const auto share = [](const std::vector<cpu_set_t>& masks, int ranks = 0, int allowed = 0) {
    return hta::detail::share_of_processors(masks[0], masks, ranks, allowed);
  };
  const cpu_set_t socket = processors(0, 12);
  CHECK(share({socket}) == 12);
  CHECK(share({socket, socket, socket}) == 4);
  CHECK(share({socket, socket, processors(12, 24), processors(12, 24), processors(12, 24)}) == 6);
  CHECK(share({socket, processors(8, 16)}) == 10);
  CHECK(share({processors(3, 4), processors(3, 4)}) == 1);
  // Ranks of other communicators: eight on two sockets, or two on a socket each.
  CHECK(share({socket}, 8, 24) == 3);
  CHECK(share({socket}, 2, 24) == 12);
}

}  // namespace test::launcher
