#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include "hta/core/strided.hpp"

#include "hta/core/any_box.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"
#include "hta/plan/access.hpp"

// What one rank does in one statement, as a value. A plan holds no address: it names arrays by
// their slots, and kernels and buffers by their numbers. `submit` binds them.

namespace hta::detail {

/// Consecutive entries in one of a plan's lists.
struct Entries {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  std::uint32_t end() const { return first + count; }
};

/// One axis of an operand, or of a piece of one.
struct Extent {
  index_t size;
  index_t stride;
  /// For an operand, the array's index of its first element, halo aside. For a piece, its position
  /// in the operand.
  index_t origin;
};

/// Where a piece of an operand lies.
struct Place {
  enum class In : std::uint8_t {
    array,     ///< `offset` bytes into this rank's memory of the operand's array.
    leaf,      ///< `offset` bytes into the composite leaf of record `index`, when that is dense.
    buffer,    ///< `offset` bytes into the job's buffer number `index`.
    transfer,  ///< The box of transfer number `index`. The extents' strides are steps in that box.
    constant,  ///< An absent tile, or with `index` >= 0 what lies past that axis's fixed boundary.
  };

  In in = In::array;
  int index = 0;
  index_t offset = 0;
  std::uint32_t first_extent = 0;
  /// It is the mirror image of elements past a ruled boundary. Its extents are followed by as many
  /// more, with the array's own indices and steps out there.
  bool reflected = false;
  Access access = Access::read;  ///< To a composite leaf as a whole.
};

/// A box of a view that a job uses. Without pieces, it lies `offset` bytes into its array's memory.
struct Operand {
  static constexpr index_t nowhere = INT64_MIN;

  index_t offset = nowhere;
  Entries pieces{};
  std::uint32_t first_extent = 0;
  std::uint32_t element = 0;  ///< In bytes.
  std::uint16_t slot = 0;
  std::uint8_t dims = 0;
  std::uint8_t inner = 0;  ///< The axis along which the array's elements are adjacent.
  std::uint8_t array_axis[max_dims]{0, 1, 2, 3, 4, 5};
  /// A piece in a composite leaf whose room for a halo could hold all the others; or -1.
  std::int16_t host = -1;
};

struct BufferUse {
  /// What the buffer holds when the kernel starts. A kernel that writes a `given` buffer allocates
  /// it, at any length.
  enum class Start : std::uint8_t { given, allocated, zeros };

  int buffer;
  Access access;
  Start start = Start::given;
};

struct PlannedBuffer {
  /// Its size, or for one of variable length what a dry run takes that to be.
  std::size_t bytes = 0;
  int binding = -1;  ///< Its number among the bindings' buffers, if it comes from there.
  int reads = 0;     ///< In a plan that sends: 1 if a send is its last use and its only read.

  /// Whether its memory can become the message.
  bool leaves() const { return reads == 1 && binding < 0; }
};

/// When the plan has been submitted, `buffer` takes the place of one of the bindings' buffers.
struct BufferResult {
  int binding;
  int buffer;  ///< Negative if this rank does not have it.
};

/// One task's worth of work.
struct Job {
  /// The runtime's own kernels. Those from 0 up are the bindings'.
  enum Kernel : int {
    nothing = -1,
    copy = -2,     ///< Each piece of operand 1 to that piece of operand 0.
    add = -3,      ///< Likewise, adding.
    send = -4,     ///< The plan's buffer number `buffers.first`, to `peer`.
    receive = -5,  ///< Likewise, from `peer`.
  };

  int kernel = nothing;
  int priority = 0;
  int peer = -1;
  int turn = -1;  ///< Its position among the plan's `turns`, which the threads share evenly.
  Entries operands{};
  Entries places{};
  Entries records{};
  Entries buffers{};
  std::uint32_t arguments = 0;  ///< Where its bytes of the plan's `arguments` start.
};

/// A box of one top-level tile, or of one composite leaf, that travels before the jobs run, unless
/// the reader still has it.
struct Transfer {
  int slot = 0;
  int peer = 0;
  bool outgoing = false;
  index_t tile = 0;  ///< Its row-major number.
  AnyBox box{};
  /// In a tree: how many ranks have passed the box on before its sender does, and for one that this
  /// rank passes on, the transfer that brings it.
  int stage = 0;
  int source = -1;
};

/// Where the box of a transfer lies.
struct Origin {
  Point tile;
  index_t bytes = 0;
  Point packed_stride{};  ///< In a message.
  /// Only for one that goes out: its place in this rank's memory or in its leaf, and its records in
  /// the plan.
  index_t offset = 0;
  Point stride{};
  Entries records{};
};

/// Orders boxes of one array alike on all ranks. Of boxes with one corner the largest comes first,
/// since it may hold the others.
inline bool precedes(const Transfer& a, const Transfer& b) {
  if (a.tile != b.tile) return a.tile < b.tile;
  if (a.peer != b.peer) return a.peer < b.peer;
  if (a.outgoing != b.outgoing) return b.outgoing;
  for (int d = 0; d < a.box.dims; ++d) {
    if (a.box.begin[d] != b.box.begin[d]) return a.box.begin[d] < b.box.begin[d];
    if (a.box.end[d] != b.box.end[d]) return a.box.end[d] > b.box.end[d];
  }
  return false;
}

/// A box of an array that the statement writes, on whatever rank.
struct Write {
  int slot;
  AnyBox box;
};

struct Plan {
  List<Job> jobs;  ///< In program order.
  List<Operand> operands;
  List<Place> places;
  List<Extent> extents;
  List<RecordUse> records;
  List<BufferUse> buffer_uses;
  List<std::byte> arguments;
  List<PlannedBuffer> buffers;
  List<BufferResult> results;
  List<Transfer> transfers;  ///< In an order on which both ends agree.
  List<Origin> origins;      ///< By transfer.
  List<Write> writes;
  bool keeps_replicas = true;
  bool uses_replicas = true;
  bool reflects = false;   ///< Some place is `reflected`.
  bool composite = false;  ///< Some array is.
  bool partial = false;    ///< Its planner has more jobs for this rank, so it cannot be kept.
  int turns = 0;
  std::size_t charge = 0;     ///< The bytes of buffers that count against the window.
  std::size_t job_bytes = 0;  ///< What a job reads and writes, on average.
  /// The next round of a statement that would move too much at once.
  std::shared_ptr<Plan> next;

  /// The memory of this round's lists.
  HTA_ONCE std::size_t bytes() const {
    std::size_t total = sizeof(Plan);
    for_each_list(*this, [&](const auto& list) { total += list.capacity() * sizeof(list[0]); });
    return total;
  }

  /// Before a small plan is cleared and filled again.
  void prefetch() const {
    prefetch_for_writing(this, sizeof(Plan));
    prefetch_for_writing(jobs.data(), sizeof(Job));
    prefetch_for_writing(operands.data(), 3 * sizeof(Operand));
    prefetch_for_writing(extents.data(), 6 * sizeof(Extent));
  }

  /// Keeps the lists' memory.
  HTA_ONCE void clear() {
    for_each_list(*this, [](auto& list) { list.clear(); });
    keeps_replicas = uses_replicas = true;
    reflects = false;
    partial = composite = false;
    turns = 0;
    charge = 0;
    job_bytes = 0;
    next.reset();
  }

 private:
  template <class Self, class Visit>
  static void for_each_list(Self& plan, Visit visit) {
    [&](auto&... lists) { (visit(lists), ...); }(
        plan.jobs, plan.operands, plan.places, plan.extents, plan.records, plan.buffer_uses,
        plan.arguments, plan.buffers, plan.results, plan.transfers, plan.origins, plan.writes);
  }
};

}  // namespace hta::detail
