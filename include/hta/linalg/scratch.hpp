#pragma once

#include <cstddef>
#include <new>

#include "hta/core/index.hpp"

namespace hta::detail {

/// Uninitialised working memory of one kernel call, aligned to a cache line.
template <class T>
class Scratch {
 public:
  explicit Scratch(index_t count)
      : data_(static_cast<T*>(::operator new(count * sizeof(T), alignment))) {}
  ~Scratch() { ::operator delete(data_, alignment); }

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  T* data() const { return data_; }

 private:
  static constexpr std::align_val_t alignment{64};

  T* data_;
};

}  // namespace hta::detail
