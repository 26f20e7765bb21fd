#pragma once

#include <cstddef>
#include <cstdint>

namespace hta::detail {

/// The runtime's bounds. All ranks of a context must use the same, except for `spare_bytes`,
/// `all_light` and `shuffle`.
struct Limits {
  /// Submission waits while more tasks than this are unfinished...
  std::size_t window_tasks = 8192;
  /// ...or while unfinished statements hold more bytes of messages and new arrays.
  std::size_t window_bytes = std::size_t{32} << 20;
  /// Bytes sent to one peer that it has not asked for yet. Fixed once the context exists.
  std::size_t credit_bytes = std::size_t{32} << 20;
  /// A statement that may move more than this per rank runs as several rounds.
  std::size_t round_bytes = std::size_t{8} << 20;
  /// Boxes for one peer share a message up to this size.
  std::size_t message_bytes = std::size_t{1} << 20;
  /// Replicas kept for later statements, divided among the peers.
  std::size_t replica_bytes = std::size_t{32} << 20;
  /// Free memory that the pool may hold beyond the peak of what was in use.
  std::size_t spare_bytes = std::size_t{8} << 20;
  /// If not 0, ready tasks run in an order drawn from this seed.
  std::uint64_t shuffle = 0;
  /// Copies of data that are kept only to save work, such as a contraction's packed blocks.
  std::size_t reuse_bytes = std::size_t{256} << 20;
  /// For tests: if not 0, `fuse` tiles time for a cache of this size, however small its arrays.
  std::size_t cache_bytes = 0;
  /// For tests: every task counts as light, however long it takes.
  bool all_light = false;
  /// For tests: `anywhere` lends leaves, and `rebalance` moves tiles, however little is gained.
  bool restless = false;
};

}  // namespace hta::detail
