#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"

// How long tasks take. That decides only where they run, never what they compute.

namespace hta::detail {

/// The mean time of the last few hundred tasks that ran one kernel on operands of about one size.
class Pace {
 public:
  /// `guess` until many have been timed, since a kernel may be slow only now and then.
  float nanoseconds(float guess = std::numeric_limits<float>::infinity()) const {
    return known() ? mean_.load(std::memory_order_relaxed) : guess;
  }

  /// Whether to time the next statement's tasks: one in 16, by the golden ratio, so that no loop
  /// keeps a statement out of the sample. From the program thread.
  bool due() { return !known() || (phase_ += 0x9e3779b9U) < 1U << 28U; }

  /// How many statements a timed one stands for.
  int period() const { return known() ? 16 : 1; }

  /// From any thread. Of two calls at once, one may be lost.
  void add(float nanoseconds) {
    const int samples = std::min(samples_.load(std::memory_order_relaxed) + 1, memory);
    const float mean = mean_.load(std::memory_order_relaxed);
    const auto weight = static_cast<float>(std::max(samples - cold, 1));
    mean_.store(mean + (nanoseconds - mean) / weight, std::memory_order_relaxed);
    samples_.store(samples, std::memory_order_relaxed);
  }

 private:
  friend class Paces;

  static constexpr int cold = 8;  ///< The first tasks touch new pages, and are left out.
  static constexpr int enough = 128;
  static constexpr int memory = 256;

  bool known() const { return samples_.load(std::memory_order_relaxed) >= enough; }

  std::uint64_t key_ = 0;
  std::atomic<float> mean_{0};
  std::atomic<int> samples_{0};
  std::uint32_t phase_ = 0;
};

/// A bounded table of paces. They never move, though one may be given to another key.
class Paces {
 public:
  /// `key` is a hash.
  HTA_ONCE Pace& operator[](std::uint64_t key) {
    Pace* set = &paces_[key % (sets)*ways];
    for (std::size_t k = 0; k < ways; ++k) {
      if (set[k].key_ == key) return set[k];
    }
    std::size_t k = 0;
    while (k < ways && set[k].key_ != 0) ++k;
    Pace& taken = set[k < ways ? k : ++evictions_ % ways];
    taken.key_ = key;
    taken.samples_.store(0, std::memory_order_relaxed);
    return taken;
  }

 private:
  static constexpr std::size_t ways = 4;
  static constexpr std::size_t sets = 256;

  List<Pace> paces_ = List<Pace>(sets * ways);
  std::size_t evictions_ = 0;
};

}  // namespace hta::detail
