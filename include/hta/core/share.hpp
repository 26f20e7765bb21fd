#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"

namespace hta::detail {

HTA_ONCE std::shared_ptr<void> share_untyped(void* object, void (*destroy)(void*)) {
  return {object, destroy};
}

/// Takes over an object that came from `new`. Unlike `std::make_shared`, it compiles no control
/// block for each type.
template <class T>
[[gnu::noinline]] std::shared_ptr<T> share(T* object) {
  return {share_untyped(object, [](void* owned) { delete static_cast<T*>(owned); }), object};
}

/// The base of an object that counts its own `Shared` owners.
struct Counted {
  mutable std::atomic<int> owners{1};
};

/// A `std::shared_ptr` of one word, with no control block to allocate.
template <class T>
class Shared {
 public:
  constexpr Shared() = default;
  constexpr Shared(std::nullptr_t) {}
  /// Takes over an object that came from `new`.
  explicit Shared(T* object) : object_(object) {}
  constexpr Shared(Shared&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}

  constexpr Shared(const Shared& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) object_->owners.fetch_add(1, std::memory_order_relaxed);
  }

  /// Of an object that has an owner already.
  static Shared another(T* object) {
    object->owners.fetch_add(1, std::memory_order_relaxed);
    return Shared(object);
  }

  constexpr Shared& operator=(Shared other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  constexpr ~Shared() {
    if (object_ != nullptr) release();
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  bool unique() const { return object_->owners.load(std::memory_order_acquire) == 1; }

 private:
  [[gnu::noinline]] void release() const {
    if (object_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete object_;
  }

  T* object_ = nullptr;
};

}  // namespace hta::detail
