#pragma once

// Makes one allocation of the library fail. Include it in one source file of a program.

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <hta/hta.hpp>
#include <new>

namespace random_test::starvation {

/// Counts down the allocations that may fail; the one that brings it to zero does.
inline std::atomic<std::int64_t> countdown{0};

/// On the library's own threads every allocation may fail. On a thread that runs a program, only
/// those within the library's calls may, since the rest are the test's.
inline thread_local bool runs_program = false;
inline thread_local hta::detail::Runtime* watched = nullptr;

inline void* allocate(std::size_t bytes, std::size_t alignment) {
  const bool eligible = !runs_program || (watched != nullptr && watched->in_call());
  if (countdown.load(std::memory_order_relaxed) > 0 && eligible && --countdown == 0) {
    throw std::bad_alloc();
  }
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
  return memory;
}

}  // namespace random_test::starvation

// NOLINTBEGIN(misc-definitions-in-headers,readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t bytes) {
  return random_test::starvation::allocate(bytes, alignof(std::max_align_t));
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return random_test::starvation::allocate(bytes, static_cast<std::size_t>(alignment));
}
void* operator new[](std::size_t bytes) { return operator new(bytes); }
void* operator new[](std::size_t bytes, std::align_val_t to) { return operator new(bytes, to); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(bytes); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  operator delete(memory);
}
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::size_t) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::align_val_t) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::size_t, std::align_val_t) noexcept {
  operator delete(memory);
}
// NOLINTEND(misc-definitions-in-headers,readability-inconsistent-declaration-parameter-name)
