#pragma once

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>

#include "hta/core/linkage.hpp"

// Small stand-ins for `std::vector` and `std::unique_ptr`. Each source file of a user's compiles
// the runtime, which has some seventy kinds of list, and the standard ones instantiate about
// seventy functions for each.

namespace hta::detail {

HTA_ONCE void* allocate_list(std::size_t count, std::size_t size, std::size_t alignment) {
  if (count > ~std::size_t{0} / 2 / size) throw std::bad_alloc();
  if (alignment <= alignof(std::max_align_t)) return ::operator new(count* size);
  return ::operator new (count* size, std::align_val_t{alignment});
}

HTA_ONCE void free_list(void* memory, std::size_t alignment) noexcept {
  if (alignment <= alignof(std::max_align_t)) return ::operator delete(memory);
  ::operator delete (memory, std::align_val_t{alignment});
}

/// What a list is, whatever its elements.
struct ListMemory {
  void* data = nullptr;
  std::size_t size = 0;
  std::size_t capacity = 0;

  /// Moves `size` elements to new memory, and ends the old ones.
  using Mover = void (*)(void* to, void* from, std::size_t count);

  /// Makes room for at least `wanted` elements. Without a `mover`, their bytes are copied.
  HTA_ONCE void grow(std::size_t wanted, std::size_t element, std::size_t alignment, Mover mover) {
    const std::size_t room = wanted > 2 * size ? wanted : 2 * size;
    void* larger = allocate_list(room, element, alignment);
    if (size > 0)
      mover != nullptr ? mover(larger, data, size)
                       : void(std::memcpy(larger, data, size * element));
    free_list(data, alignment);
    data = larger;
    capacity = room;
  }
};

/// A part of `std::vector`'s interface. Moving an element must not throw, and what is added must
/// not be an element of the same list.
template <class T>
class List {
 public:
  using value_type = T;

  List() = default;

  explicit List(std::size_t count) : List() {
    if (count > 0) memory_ = {allocate_list(count, sizeof(T), alignof(T)), 0, count};
    for (; memory_.size < count; ++memory_.size) new (end()) T();
  }

  List(std::size_t count, const T& value) : List() {
    reserve(count);
    for (; memory_.size < count; ++memory_.size) new (end()) T(value);
  }

  List(std::initializer_list<T> values) : List() { append(values.begin(), values.end()); }
  List(const List& other) : List() { append(other.begin(), other.end()); }
  List(List&& other) noexcept : memory_(other.memory_) { other.memory_ = {}; }

  List& operator=(List other) noexcept {
    swap(other);
    return *this;
  }

  ~List() {
    if constexpr (!std::is_trivially_destructible_v<T>) clear();
    if (memory_.data != nullptr) free_list(memory_.data, alignof(T));
  }

  std::size_t size() const { return memory_.size; }
  std::size_t capacity() const { return memory_.capacity; }
  bool empty() const { return memory_.size == 0; }

  T* data() { return static_cast<T*>(memory_.data); }
  T* begin() { return static_cast<T*>(memory_.data); }
  T* end() { return static_cast<T*>(memory_.data) + memory_.size; }
  T& operator[](std::size_t k) { return static_cast<T*>(memory_.data)[k]; }
  T& back() { return static_cast<T*>(memory_.data)[memory_.size - 1]; }
  const T* data() const { return static_cast<T*>(memory_.data); }
  const T* begin() const { return static_cast<T*>(memory_.data); }
  const T* end() const { return static_cast<T*>(memory_.data) + memory_.size; }
  const T& operator[](std::size_t k) const { return static_cast<T*>(memory_.data)[k]; }
  const T& back() const { return static_cast<T*>(memory_.data)[memory_.size - 1]; }

  void reserve(std::size_t count) {
    if (count <= memory_.capacity) return;
    if constexpr (std::is_trivially_copyable_v<T>) {
      memory_.grow(count, sizeof(T), alignof(T), nullptr);
    } else {
      memory_.grow(count, sizeof(T), alignof(T), &relocate);
    }
  }

  T& push_back(T&& value) {
    reserve(memory_.size + 1);
    return *new (static_cast<T*>(memory_.data) + memory_.size++) T(static_cast<T&&>(value));
  }

  T& push_back(const T& value) {
    reserve(memory_.size + 1);
    T* added = new (static_cast<T*>(memory_.data) + memory_.size) T(value);
    ++memory_.size;
    return *added;
  }

  [[gnu::noinline]] void append(const T* first, const T* last) {
    reserve(memory_.size + (last - first));
    for (; first != last; ++first, ++memory_.size) new (end()) T(*first);
  }

  void insert(std::size_t at, T value) {
    push_back(static_cast<T&&>(value));
    for (std::size_t k = size() - 1; k > at; --k) std::swap((*this)[k], (*this)[k - 1]);
  }

  /// Keeps the others in order. `goes` sees each element once, in order.
  template <class Predicate>
  void remove_if(Predicate goes) {
    std::size_t kept = 0;
    for (std::size_t k = 0; k < size(); ++k) {
      if (!goes((*this)[k]) && kept++ != k) (*this)[kept - 1] = static_cast<T&&>((*this)[k]);
    }
    shrink(kept);
  }

  void pop_back() { static_cast<T*>(memory_.data)[--memory_.size].~T(); }

  void clear() {
    if constexpr (std::is_trivially_destructible_v<T>) {
      memory_.size = 0;
    } else if (memory_.size > 0) {
      shrink(0);
    }
  }

  [[gnu::noinline]] void shrink(std::size_t count) {
    while (memory_.size > count) pop_back();
  }

  [[gnu::noinline]] void resize(std::size_t count) {
    reserve(count);
    while (memory_.size > count) pop_back();
    for (; memory_.size < count; ++memory_.size) new (end()) T();
  }

  void swap(List& other) noexcept {
    const ListMemory mine = memory_;
    memory_ = other.memory_;
    other.memory_ = mine;
  }

  bool operator==(const List& other) const {
    std::size_t k = 0;
    while (k < size() && k < other.size() && (*this)[k] == other[k]) ++k;
    return k == size() && k == other.size();
  }

 private:
  static void relocate(void* to, void* from, std::size_t count) {
    for (std::size_t k = 0; k < count; ++k) {
      new (static_cast<T*>(to) + k) T(static_cast<T&&>(static_cast<T*>(from)[k]));
      static_cast<T*>(from)[k].~T();
    }
  }

  ListMemory memory_;
};

/// A list of plain values that allocates nothing for the first `Few`.
template <class T, std::size_t Few>
class ShortList {
 public:
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T* data() const { return size_ <= Few ? few_ : all_.data(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  const T& operator[](std::size_t k) const { return data()[k]; }

  void push_back(const T& value) {
    size_ < Few ? void(few_[size_] = value) : spill(value);
    ++size_;
  }

 private:
  [[gnu::noinline]] void spill(const T& value) {
    if (all_.empty()) all_.append(few_, few_ + Few);
    all_.push_back(value);
  }

  std::size_t size_ = 0;
  T few_[Few]{};
  List<T> all_;
};

/// Owns one object that came from `new`.
template <class T>
class Owned {
 public:
  explicit Owned(T* object = nullptr) : object_(object) {}
  Owned(Owned&& other) noexcept : object_(other.release()) {}

  Owned& operator=(Owned&& other) noexcept {
    reset(other.release());
    return *this;
  }

  ~Owned() { delete object_; }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

  T* release() {
    T* object = object_;
    object_ = nullptr;
    return object;
  }

  void reset(T* object = nullptr) {
    const Owned old(object_);
    object_ = object;
  }

 private:
  T* object_;
};

}  // namespace hta::detail
