#pragma once

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>

#include "hta/core/limits.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/spin_lock.hpp"
#include "hta/core/strided.hpp"
#include "hta/tasks/task.hpp"

namespace hta::detail {

class Pool;

/// Returns to the system the free pages within malloc's heap, which glibc would keep.
inline void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

/// Memory from a `Pool`, aligned to 64 bytes. The pool outlives it.
class Allocation {
 public:
  Allocation() = default;
  Allocation(Allocation&& other) noexcept { swap(other); }
  Allocation& operator=(Allocation&& other) noexcept {
    Allocation(std::move(other)).swap(*this);
    return *this;
  }
  ~Allocation();

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  /// Whether it held zeros when it was allocated.
  bool zeroed() const { return zeroed_; }

 private:
  friend Pool;

  void swap(Allocation& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(size_class_, other.size_class_);
    std::swap(zeroed_, other.zeroed_);
  }

  Pool* pool_ = nullptr;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  int size_class_ = 0;
  bool zeroed_ = false;
};

/// Recycles freed blocks by size class, so that a loop of statements faults no new pages. What it
/// keeps never raises the peak by more than `Limits::spare_bytes`. Any thread may call it.
class Pool final : public Headroom {
 public:
  static constexpr std::size_t alignment = cache_line;

  explicit Pool(const Limits& limits) : limits_(limits) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    trim(0);
    if (arena_.size > 0) munmap(arena_.next, arena_.size);
  }

  /// Arrays leave more, so that those which exist can still be computed with.
  static constexpr std::size_t array_headroom = std::size_t{40} << 20;
  /// Up to this size, what is vital may come out of the headroom.
  static constexpr std::size_t vital_bytes = std::size_t{128} << 10;

  /// These throw `std::bad_alloc`.
  Allocation allocate(std::size_t bytes) { return take_quickly(bytes, headroom); }
  Allocation allocate_array(std::size_t bytes, bool zeros) {
    return take(bytes, zeros, array_headroom);
  }
  /// For an array that is filled little by little. It counts for nothing until `set_held`.
  Allocation reserve_array(std::size_t bytes) {
    return take(bytes, false, array_headroom, Use::reserved);
  }
  /// For a leaf of a composite array. Such leaves share huge pages, as those of a block would.
  Allocation allocate_leaf(std::size_t bytes) { return take(bytes, false, headroom, Use::leaf); }
  /// For what the runtime needs in order to report a failure.
  Allocation allocate_vital(std::size_t bytes) {
    return take_quickly(bytes, bytes <= vital_bytes ? 0 : headroom);
  }

  /// Small requests are added up, and ask the system once in a MiB.
  [[gnu::cold]] HTA_ONCE void require_room(std::size_t bytes, std::size_t room) override {
    if (unchecked_.fetch_add(bytes, std::memory_order_relaxed) + bytes < std::size_t{1} << 20)
      return;
    if (!has_room(bytes + room)) {
      trim(0);
      if (!has_room(bytes + room)) {
        // A refused request leaves the next small one to ask for itself.
        unchecked_.store(std::size_t{1} << 20, std::memory_order_relaxed);
        throw std::bad_alloc();
      }
    }
    unchecked_.store(0, std::memory_order_relaxed);
  }

  /// For tests: allocation fails past this.
  void set_limit(std::size_t bytes) {
    const std::lock_guard guard(lock_);
    most_bytes_ = bytes;
  }

  /// Only so many bytes of an array's memory are in use.
  [[gnu::cold]] HTA_ONCE void set_held(Allocation& taken, std::size_t bytes) {
    const std::lock_guard guard(lock_);
    used_ -= taken.size_;
    count(taken, bytes);
  }

  /// Whether a block of this size has whole pages to itself.
  static bool is_mapped(std::size_t bytes) {
    return bytes > 0 && capacity(class_of(bytes)) >= mapped_from;
  }

  /// For a dry run: counts as memory in use, but has no data.
  [[gnu::cold]] HTA_ONCE Allocation pretend(std::size_t bytes) {
    Allocation taken;
    const std::lock_guard guard(lock_);
    count(taken, bytes);
    return taken;
  }

  /// Returns free blocks to the system, largest first, until at most `keep` bytes are left.
  HTA_ONCE void trim(std::size_t keep) {
    for (int size_class = classes - 1; size_class >= 0;) {
      FreeBlock* block = nullptr;
      {
        const std::lock_guard guard(lock_);
        while (size_class >= 0 && free_[size_class] == nullptr) --size_class;
        if (cached_ <= keep || size_class < 0) return;
        block = pop(size_class);
      }
      discard(reinterpret_cast<std::byte*>(block), capacity(size_class));
    }
  }

  std::size_t peak() const {
    const std::lock_guard guard(lock_);
    return peak_;
  }

  std::size_t used() const {
    const std::lock_guard guard(lock_);
    return used_;
  }

 private:
  friend Allocation;

  enum class Use { plain, reserved, leaf };

  /// The rest of a mapping from which leaves are cut.
  struct Arena {
    std::byte* next = nullptr;
    std::size_t size = 0;
  };

  struct FreeBlock {
    FreeBlock* next;
  };

  static constexpr int classes = 8 * 54;
  static constexpr std::size_t page = 4096;
  /// From here on blocks are mapped: in malloc's heap, the holes that they leave stay resident.
  static constexpr std::size_t mapped_from = std::size_t{128} << 10;
  static constexpr std::size_t huge_page = std::size_t{2} << 20;
  /// Large blocks start at different multiples of this, or arrays that are read together would
  /// compete for the same cache sets.
  static constexpr std::size_t colour = 8192 + 320;
  static constexpr std::size_t colours = 16;

  /// Steps of 64 bytes up to 1 KiB, then eight classes for each power of two.
  static int class_of(std::size_t bytes) {
    const std::size_t units = (bytes - 1) / alignment;
    const int shift = std::max(static_cast<int>(std::bit_width(units)) - 4, 0);
    return 8 * shift + static_cast<int>(units >> shift);
  }

  static std::size_t capacity(int size_class) {
    const int shift = std::max(size_class / 8 - 1, 0);
    return (static_cast<std::size_t>(size_class - 8 * shift + 1) << shift) * alignment;
  }

  static std::size_t mapped_size(std::size_t bytes) { return bytes + colours * 16384; }

  /// The class to take a block from, or `wanted` if none has one. Messages and scratch come in many
  /// sizes, so below a huge page a mapped block may be up to twice as large as needed.
  int stocked_class(int wanted) const {
    const bool flexible = capacity(wanted) >= mapped_from && capacity(wanted) <= huge_page;
    for (int size_class = wanted; flexible && size_class <= wanted + 8; ++size_class) {
      if (free_[size_class] != nullptr) return size_class;
    }
    return wanted;
  }

  FreeBlock* pop(int size_class) {
    FreeBlock* block = free_[size_class];
    free_[size_class] = block->next;
    cached_ -= capacity(size_class);
    return block;
  }

  /// The short way for a small block that is in stock.
  HTA_ONCE Allocation take_quickly(std::size_t bytes, std::size_t room) {
    Allocation taken;
    if (bytes > 0 && bytes < mapped_from / 2) {
      taken.size_class_ = class_of(bytes);
      const std::lock_guard guard(lock_);
      if (free_[taken.size_class_] != nullptr && used_ + bytes <= most_bytes_) {
        taken.data_ = reinterpret_cast<std::byte*>(pop(taken.size_class_));
        count(taken, bytes);
      }
    }
    if (taken.data_ == nullptr) taken = take(bytes, false, room);
    return taken;
  }

  HTA_ONCE Allocation take(std::size_t bytes, bool zeros, std::size_t room, Use use = Use::plain) {
    Allocation taken;
    if (bytes == 0) return taken;
    const std::size_t held = use == Use::reserved ? 0 : bytes;
    if (bytes > capacity(classes - 1)) throw std::bad_alloc();
    int size_class = class_of(bytes);
    std::size_t keep = 0;
    std::size_t turn = 0;
    {
      const std::lock_guard guard(lock_);
      if (room > 0 && used_ + held > most_bytes_) throw std::bad_alloc();
      size_class = taken.size_class_ = stocked_class(size_class);
      if (free_[size_class] != nullptr) {
        taken.data_ = reinterpret_cast<std::byte*>(pop(size_class));
        count(taken, held);
      } else {
        keep = peak_ - std::min(peak_, used_ + bytes) + limits_.spare_bytes;
        turn = turn_++;
      }
    }
    if (taken.data_ == nullptr) {
      trim(keep);
      if (room > 0) require_room(capacity(size_class), room);
      taken.data_ = obtain(capacity(size_class), turn, use);
      taken.zeroed_ = capacity(size_class) >= mapped_from;
      const std::lock_guard guard(lock_);
      count(taken, held);
    }
    if (zeros && !std::exchange(taken.zeroed_, true)) std::memset(taken.data_, 0, bytes);
    return taken;
  }

  void count(Allocation& taken, std::size_t bytes) {
    taken.pool_ = this;
    taken.size_ = bytes;
    used_ += bytes;
    peak_ = std::max(peak_, used_);
  }

  HTA_ONCE void give_back(std::byte* data, std::size_t bytes, int size_class) {
    const std::lock_guard guard(lock_);
    used_ -= bytes;
    if (data == nullptr) return;
    free_[size_class] = new (data) FreeBlock{free_[size_class]};
    cached_ += capacity(size_class);
  }

  static void* try_map(std::size_t bytes) {
    return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }

  static std::byte* map(std::size_t bytes) {
    void* mapped = try_map(bytes);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    return static_cast<std::byte*>(mapped);
  }

  static bool has_room(std::size_t bytes) {
    void* mapped = try_map(bytes);
    return mapped != MAP_FAILED && munmap(mapped, bytes) == 0;
  }

  /// Mapped blocks are fresh zero pages. Large ones start within a huge page of their own.
  [[gnu::cold]] HTA_ONCE std::byte* obtain(std::size_t bytes, std::size_t turn, Use use) {
    if (bytes < mapped_from) {
      return static_cast<std::byte*>(::operator new (bytes, std::align_val_t{alignment}));
    }
    if (bytes >= huge_page) return map_huge(mapped_size(bytes)) + turn % colours * colour;
    return (use == Use::leaf ? carve(bytes + page) : map(bytes + page)) +
           turn % colours * colour % page;
  }

  [[gnu::cold]] HTA_ONCE static std::byte* map_huge(std::size_t size) {
    std::byte* mapped = map(size + huge_page);
    const std::size_t front = -reinterpret_cast<std::uintptr_t>(mapped) % huge_page;
    std::byte* base = mapped + front;
    if (front > 0) munmap(mapped, front);
    munmap(base + size, huge_page - front);
#ifdef MADV_HUGEPAGE
    madvise(base, size, MADV_HUGEPAGE);
#endif
    return base;
  }

  /// Whole pages, which are unmapped like any others.
  [[gnu::cold]] HTA_ONCE std::byte* carve(std::size_t bytes) {
    if (static_cast<std::size_t>(sysconf(_SC_PAGESIZE)) != page) return map(bytes);
    const std::lock_guard guard(lock_);
    if (arena_.size < bytes) {
      const Arena old = std::exchange(arena_, {map_huge(4 * huge_page), 4 * huge_page});
      if (old.size > 0) munmap(old.next, old.size);
    }
    arena_.size -= bytes;
    return std::exchange(arena_.next, arena_.next + bytes);
  }

  [[gnu::cold]] HTA_ONCE static void discard(std::byte* data, std::size_t bytes) {
    if (bytes < mapped_from) return ::operator delete (data, std::align_val_t{alignment});
    const bool huge = bytes >= huge_page;
    munmap(data - reinterpret_cast<std::uintptr_t>(data) % (huge ? huge_page : page),
           huge ? mapped_size(bytes) : bytes + page);
  }

  const Limits& limits_;
  mutable SpinLock lock_;
  FreeBlock* free_[classes]{};
  std::size_t used_ = 0;
  std::size_t most_bytes_ = SIZE_MAX;
  std::size_t cached_ = 0;
  std::size_t peak_ = 0;
  std::size_t turn_ = 0;
  Arena arena_;
  std::atomic<std::size_t> unchecked_{0};
};

inline Allocation::~Allocation() {
  if (pool_ != nullptr) pool_->give_back(data_, size_, size_class_);
}

}  // namespace hta::detail
