#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <new>

#include "hta/core/linkage.hpp"
#include "hta/core/strided.hpp"
#include "hta/runtime/frame.hpp"

namespace hta::detail {

/// Fetches memory that will be needed soon, a few cache lines for each row that a kernel computes,
/// so that the traffic overlaps the arithmetic.
class Prefetcher {
 public:
  /// Any addresses will do.
  struct Run {
    std::uintptr_t begin;
    std::uintptr_t end;

    Run(const std::byte* first, index_t bytes)
        : begin(reinterpret_cast<std::uintptr_t>(first) & -cache_line),
          end(reinterpret_cast<std::uintptr_t>(first) + bytes) {}
  };

  Prefetcher() = default;

  /// It gets through them in `rows` calls. The runs outlive it.
  Prefetcher(Run* runs, std::size_t count, index_t rows) : next_(runs), end_(runs + count) {
    std::uintptr_t lines = 0;
    for (const Run* run = runs; run != end_; ++run)
      lines += (run->end - run->begin + cache_line - 1) / cache_line;
    bytes_ = ceil_div(static_cast<index_t>(lines), rows) * cache_line;
  }

  /// Before each row.
  void advance() {
    for (std::uintptr_t left = bytes_; left > 0 && next_ != end_;) {
      std::uintptr_t at = next_->begin;
      for (const std::uintptr_t end = std::min(next_->end, at + left); at < end; at += cache_line)
        __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);  // NOLINT(*-int-to-ptr)
      left -= at - next_->begin;
      next_->begin = at;
      if (at >= next_->end) ++next_;
    }
  }

 private:
  Run* next_ = nullptr;
  Run* end_ = nullptr;
  std::uintptr_t bytes_ = 0;
};

/// For the next row of each operand of a square leaf within a large matrix, since such rows end
/// before the processor has noticed them. Null if the job has no such operand.
HTA_ONCE Prefetcher* prefetch_short_rows(Frame& frame, int inner) {
  struct Rows {
    const std::byte* last;  // that the leaf's first row uses
    index_t stride;
    index_t bytes;
  };
  Rows found[8];
  Rows* end = found;
  const index_t rows = frame.operand(0).axes[1 - inner].size;
  for (int k = 0; k < frame.planned_operands() && end != std::end(found); ++k) {
    const OperandView view = frame.operand(k);
    if (view.data == nullptr || view.dims != 2 || view.axes[inner].stride == 0) continue;
    const index_t halo = view.axes[1 - inner].size - rows;
    const index_t stride = view.axes[1 - inner].stride * view.element;
    const Rows next{view.data + halo * stride, stride,
                    view.axes[inner].size * view.axes[inner].stride * view.element};
    if (halo < 0 || halo > 8 || stride < 12 << 10 || next.bytes > 4 << 10) continue;
    if (view.axes[inner].size > frame.operand(0).axes[inner].size + 8) continue;
    // Of an array's shifted views, only the one furthest ahead meets new rows.
    Rows* same = std::find_if(found, end, [&](const Rows& known) {
      return std::abs(reinterpret_cast<std::intptr_t>(known.last) -
                      reinterpret_cast<std::intptr_t>(next.last)) <= 8 * stride;
    });
    if (same == end) *end++ = next;
    same->last = std::max(same->last, next.last);
  }
  if (end == found || rows < 2) return nullptr;
  const std::size_t count = (rows - 1) * (end - found);
  std::byte* memory = frame.scratch(sizeof(Prefetcher) + count * sizeof(Prefetcher::Run));
  auto* const runs = reinterpret_cast<Prefetcher::Run*>(memory + sizeof(Prefetcher));
  Prefetcher::Run* run = runs;
  for (index_t row = 1; row < rows; ++row) {
    for (const Rows* each = found; each != end; ++each)
      new (run++) Prefetcher::Run(each->last + row * each->stride, each->bytes);
  }
  return new (memory) Prefetcher(runs, count, rows - 1);
}

/// What a kernel advances before each of its rows along `inner`, or null.
inline Prefetcher* prefetcher_of(Frame& frame, int inner) {
  if (frame.planned_operands() == 0) return frame.prefetcher();
  const OperandView leaf = frame.operand(0);
  const bool large = leaf.dims == 2 && leaf.axes[0].size * leaf.axes[1].size >= 4096;
  return large ? prefetch_short_rows(frame, inner) : nullptr;
}

}  // namespace hta::detail
