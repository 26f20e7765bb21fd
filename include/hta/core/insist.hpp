#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <thread>

#include "hta/core/linkage.hpp"

namespace hta::detail {

[[gnu::cold]] HTA_ONCE void wait_for_memory(int tries) {
  if (tries < 5000) return std::this_thread::sleep_for(std::chrono::milliseconds(1));
  std::fputs("hta: out of memory, with too little left to tell the other ranks\n", stderr);
  std::_Exit(2);
}

/// For the few small allocations that reporting a failure itself needs. Repeats `step`, which must
/// change nothing when it throws, until it has its memory. The pool leaves room for these, so the
/// process ends only if something else has taken that room and keeps it for seconds.
template <class Step>
decltype(auto) insist(Step step) {
  for (int tries = 0;; ++tries) {
    try {
      return step();
    } catch (const std::bad_alloc&) {
      wait_for_memory(tries);
    }
  }
}

/// After this, `push_back` does not throw.
template <class Vector>
void reserve_one(Vector& list) {
  if (list.size() == list.capacity()) list.reserve(2 * list.size() + 4);
}

}  // namespace hta::detail
