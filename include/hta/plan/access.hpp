#pragma once

#include <cstdint>

namespace hta::detail {

/// What a job does with an operand.
enum class Access : std::uint8_t {
  none,
  read,
  update,      ///< Reads and writes, or writes a part.
  overwrite,   ///< Writes everything, which clears poison.
  contribute,  ///< Writes a part of its own, beside other contributors; `update` waits for all.
  add,         ///< Writes into zeros, which are then added to the operand in program order.
};

constexpr bool is_write(Access access) { return access != Access::none && access != Access::read; }

/// Names the dependence record of one leaf, or of one box of shadow, of the array in a slot.
struct RecordUse {
  std::uint32_t record;
  std::uint16_t slot;
  Access access;
  /// A later job compresses the leaf, so that it is rounded once however many jobs write it.
  bool leaves_open = false;
};

/// Copies that others wait for run before ordinary jobs, and sends before those.
inline constexpr int copy_priority = 1 << 20;
inline constexpr int send_priority = 1 << 21;

}  // namespace hta::detail
