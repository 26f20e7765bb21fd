#pragma once

#include <cstdint>

#include "hta/core/insist.hpp"
#include "hta/storage/pool.hpp"

namespace hta::detail {

/// What a rank remembers of its traffic with one other.
struct Peer {
  std::uint64_t sent = 0;      ///< The last serial used.
  std::uint64_t received = 0;  ///< Every serial up to this has arrived,
  List<std::uint64_t> ahead;   ///< and these later ones.
  std::uint64_t charged = 0;   ///< Bytes sent to it,
  std::uint64_t credited = 0;  ///< and how many of them it has taken up.
  std::uint64_t taken = 0;     ///< Bytes taken up from it,
  std::uint64_t reported = 0;  ///< and how many of them it knows about.
  bool probed = false;
  Allocation status;  ///< Its answer to the probe, until all that it sent before has arrived.

  void count_arrival(std::uint64_t serial) {
    if (serial == received + 1 && ahead.empty()) return void(++received);
    insist([&] { ahead.push_back(serial); });
    if (serial != received + 1) return;
    for (std::size_t k = 0; k < ahead.size();) {
      if (ahead[k++] != received + 1) continue;
      ++received;
      ahead[k - 1] = ahead.back();
      ahead.pop_back();
      k = 0;
    }
  }
};

}  // namespace hta::detail
