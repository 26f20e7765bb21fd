#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "hta/linalg/gemm.hpp"
#include "hta/linalg/matrix_view.hpp"
#include "hta/runtime/statement.hpp"

namespace hta::detail {

/// Look-ahead is nothing but these priorities: the next panel, and what it waits for, overtakes
/// the bulk of the current update.
namespace urgency {
inline constexpr int filler = -1;
inline constexpr int bulk = 0;
inline constexpr int feeding = 1;  ///< Many bulk tasks wait for it.
inline constexpr int critical = 2;
}  // namespace urgency

/// Ranks in increasing order.
using RankGroup = std::vector<int>;

inline void add_rank(RankGroup& group, int rank) {
  const auto at = std::lower_bound(group.begin(), group.end(), rank);
  if (at == group.end() || *at != rank) group.insert(at, rank);
}

inline bool is_only(const RankGroup& group, int rank) {
  return group.size() == 1 && group[0] == rank;
}

/// One bounded statement of an algorithm, which writes `target` and may call BLAS.
class MatrixStep : public Statement {
 public:
  [[gnu::noinline]] MatrixStep(const char* name, const MatrixView& target, std::uint64_t inputs = 0)
      : Statement(target.runtime(), name, mix(target.hash(), inputs)), target_(target) {
    keep(std::make_shared<SingleThreadedBlas>());
  }

  /// Ends the step on every rank, after its exchanges.
  void finish_writes() const { wrote(target_.view()); }

  /// Counts packed panels against the window, but never so heavily that the next steps could not
  /// be submitted while this one runs.
  void charge_panels(std::size_t bytes) const {
    charge(std::min(bytes, runtime().limits().window_bytes / 3));
  }

  /// Copies `block`, which lies in one tile, to the ranks of `group`, unless they still have it.
  [[gnu::noinline]] void bring(const MatrixView& block, const RankGroup& group) {
    if (ranks() == 1) return;
    const bool sender = block.first_owner() == rank();
    Exchange exchange(*this);
    for (const int to : group) {
      if (sender || to == rank()) exchange.bring(block.view(), block.view().box(), to);
    }
    exchange.commit();
  }

  /// Packs a block on its owner `root`, in slivers of `Height` rows, and gives the packet to the
  /// ranks of `group`. Returns null on ranks that are neither.
  template <class T, int Height>
  PacketRef share(const MatrixView& source, const Interval& rows, const Interval& columns, int root,
                  const RankGroup& group, int priority) {
    if (group.empty()) return nullptr;
    const std::size_t bytes = length(rows) * length(columns) * sizeof(T);
    PacketRef packet;
    if (root == rank()) {
      packet = make_packet(bytes);
      TaskBuilder builder = task(priority);
      const BlockHandle handle = source.use(builder, rows, columns, Access::read);
      builder.write(packet).submit([handle, packed = packet.get()](Frame& frame) {
        const auto block = handle.open<const T>(frame);
        frame.allocate(*packed, block.rows * block.columns * sizeof(T));
        pack_slivers<Height>(block, packed->as<T>());
      });
    }
    return multicast(std::move(packet), bytes, root, group);
  }

 private:
  /// Down a binomial tree that starts at the root and goes on through the group.
  [[gnu::noinline]] PacketRef multicast(PacketRef packet, std::size_t bytes, int root,
                                        RankGroup members) {
    if (ranks() == 1) return packet;
    add_rank(members, root);
    std::rotate(members.begin(), std::find(members.begin(), members.end(), root), members.end());
    const index_t place = std::find(members.begin(), members.end(), rank()) - members.begin();
    if (place == std::ssize(members)) return nullptr;
    index_t bit = 1;
    while (bit < std::ssize(members) && (place & bit) == 0) bit *= 2;
    if (place != 0) packet = receive(members[place - bit], bytes);
    for (bit /= 2; bit > 0; bit /= 2) {
      if (place + bit < std::ssize(members)) send(packet, members[place + bit]);
    }
    return packet;
  }

  const MatrixView& target_;
};

/// The diagonal blocks by which a factorisation advances.
inline Strips diagonal_strips(const MatrixView& square) {
  return common_strips({square.leaves(0), square.leaves(1)}, max_depth);
}

/// Runs `kernel(frame, block, its first column in the array)` on a block within one leaf.
template <class T, class Kernel>
void factor_diagonal_block(const char* name, const MatrixView& block, Kernel kernel) {
  MatrixStep step(name, block);
  if (block.first_owner() == step.rank()) {
    TaskBuilder task = step.task(urgency::critical);
    const BlockHandle handle = block.use(task, Access::update);
    task.submit([=, column = block.array_index(1, 0)](Frame& frame) {
      kernel(frame, handle.open<T>(frame), column);
    });
  }
  step.finish_writes();
}

}  // namespace hta::detail
