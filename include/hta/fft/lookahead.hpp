#pragma once

#include "hta/core/index.hpp"

namespace hta::detail::fourier {

/// Memory that will be needed next: the same run of bytes in each of several lines. Every butterfly
/// prefetches a little of it, so that memory traffic and arithmetic overlap.
template <class Complex>
class Lookahead {
 public:
  Lookahead() = default;

  /// The elements from `first` to `first + width` of `count` lines.
  Lookahead(Complex* const* lines, index_t count, index_t first, index_t width)
      : line_(lines), last_(lines + count), first_(first), width_(width) {
    next_line();
  }

  template <int CacheLines>
  [[gnu::always_inline]] void advance() {
    if (next_ == nullptr) return;
#pragma GCC unroll 8
    for (int i = 0; i < CacheLines; ++i) __builtin_prefetch(next_ + i * per_cache_line, 0, 2);
    next_ += CacheLines * per_cache_line;
    if (next_ >= end_) next_line();
  }

 private:
  static constexpr index_t per_cache_line = 64 / sizeof(Complex);

  [[gnu::always_inline]] void next_line() {
    next_ = nullptr;
    if (line_ == last_) return;
    next_ = *line_++ + first_;
    end_ = next_ + width_;
  }

  const Complex* next_ = nullptr;
  const Complex* end_ = nullptr;
  Complex* const* line_ = nullptr;
  Complex* const* last_ = nullptr;
  index_t first_ = 0;
  index_t width_ = 0;
};

}  // namespace hta::detail::fourier
