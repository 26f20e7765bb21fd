#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "hta/core/list.hpp"
#include "hta/storage/pool.hpp"
#include "hta/storage/store.hpp"

namespace hta::detail {

/// The pages of a store's memory while its tiles arrive or leave in rounds. A page is resident, and
/// counts in the pool, from the first round that writes it or until the last round that reads it.
class Handover {
 public:
  [[gnu::cold]] Handover(Pool& pool, const Store& store, bool arriving, int rounds)
      : pool_(pool), block_(*store.block()), bytes_(store.bytes()), arriving_(arriving) {
    if (rounds == 1 || !Pool::is_mapped(bytes_)) return;
    skew_ = static_cast<index_t>(reinterpret_cast<std::uintptr_t>(block_.data) % page_);
    turns_ = List<std::uint8_t>(ceil_div(skew_ + bytes_, page_), arriving ? rounds - 1 : 0);
#ifdef MADV_NOHUGEPAGE
    // One chunk would make a whole huge page resident.
    if (arriving) advise(0, std::ssize(turns_), MADV_NOHUGEPAGE);
#endif
  }

  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;

  [[gnu::cold]] ~Handover() {
#ifdef MADV_HUGEPAGE
    constexpr int collapse = 25;  // MADV_COLLAPSE, which Linux has had since 6.1.
    if (!arriving_ || turns_.empty() || bytes_ < index_t{2} << 20) return;
    advise(0, std::ssize(turns_), MADV_HUGEPAGE);
    advise(0, std::ssize(turns_), collapse);
#endif
  }

  /// A round uses these bytes.
  void note(int round, index_t begin, index_t end) {
    const auto turn = static_cast<std::uint8_t>(round);
    for (index_t k = (skew_ + begin) / page_; !turns_.empty() && k * page_ < skew_ + end; ++k)
      turns_[k] = arriving_ ? std::min(turns_[k], turn) : std::max(turns_[k], turn);
  }

  /// Before a round for tiles that arrive, after it for tiles that leave.
  [[gnu::cold]] void turn(int round) {
    if (block_.failed) return;
    for (index_t begin = 0, end = 0; begin < std::ssize(turns_); begin = end + 1) {
      for (end = begin; end < std::ssize(turns_) && turns_[end] == round;) ++end;
      passed_ += (end - begin) * page_;
      if (!arriving_ && end > begin) advise(begin, end, MADV_DONTNEED);
    }
    const index_t part = turns_.empty() && arriving_ ? bytes_ : std::min(passed_, bytes_);
    pool_.set_held(block_.memory, arriving_ ? part : bytes_ - part);
  }

  /// Whether its memory now has holes.
  bool is_hollow() const { return !arriving_ && passed_ > 0; }

 private:
  void advise(index_t begin, index_t end, int advice) const {
    if (block_.data != nullptr)
      madvise(block_.data - skew_ + begin * page_, (end - begin) * page_, advice);
  }

  Pool& pool_;
  Block& block_;
  index_t bytes_;
  bool arriving_;
  index_t page_ = sysconf(_SC_PAGESIZE);
  index_t skew_ = 0;
  index_t passed_ = 0;        ///< The bytes of the pages whose turn has come.
  List<std::uint8_t> turns_;  ///< A round for each page; empty if the memory is kept whole.
};

}  // namespace hta::detail
