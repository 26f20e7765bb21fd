#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "hta/array/element.hpp"
#include "hta/runtime/call.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/statement.hpp"

namespace hta {

template <class T>
class Future;

namespace detail {

/// A future without its type. Without a runtime, the value was known from the start.
struct Promise {
  std::shared_ptr<Runtime> runtime;
  BufferRef buffer;
};

template <class T>
inline constexpr bool is_future = false;
template <class T>
inline constexpr bool is_future<Future<T>> = true;

template <class T>
void store_value(Frame& frame, Buffer& buffer, const T& value) {
  std::memcpy(frame.allocate(buffer, sizeof(T)), &value, sizeof(T));
}

template <class F, class... Values>
auto then(F f, const Future<Values>&... inputs);

}  // namespace detail

/// A value that tasks are computing, and that every rank will have.
template <class T>
class Future {
 public:
  static_assert(std::is_trivially_copyable_v<T>, "hta: a future's value is trivially copyable");

  using value_type = T;

  /// One that is ready.
  Future(const T& value = T{}) : value_(std::bit_cast<decltype(value_)>(value)) {}

  template <detail::Number U>
  requires(!std::same_as<U, T> && std::is_convertible_v<U, T>) Future(const Future<U>& other)
      : Future(detail::then([](const U& value) { return static_cast<T>(value); }, other)) {}

  explicit Future(detail::Promise promise) : promise_(std::move(promise)) {}

  /// Waits for this value alone. It starts no communication, so any subset of ranks may call it.
  T get() const {
    if (promise_.runtime) {
      const detail::Call call(*promise_.runtime, "get()");
      promise_.runtime->require_unfused("get()");
      promise_.runtime->await(*promise_.buffer);
    }
    const bool computed = promise_.runtime && !promise_.runtime->dry();
    return detail::load<T>(computed ? promise_.buffer->data() : value_.data());
  }

  /// Waits as `get` does, so that a comparison can be a condition.
  explicit operator bool() const requires std::same_as<T, bool> { return get(); }

  // The buffer's memory belongs to the runtime, so the buffer must go first.
  Future(const Future&) = default;
  Future(Future&&) noexcept = default;
  Future& operator=(Future other) noexcept {
    std::swap(promise_.runtime, other.promise_.runtime);
    std::swap(promise_.buffer, other.promise_.buffer);
    value_ = other.value_;
    return *this;
  }
  ~Future() = default;

 private:
  friend const detail::Promise& promise_of(const Future& future) { return future.promise_; }

  detail::Promise promise_;
  std::array<std::byte, sizeof(T)> value_{};
};

namespace detail {

/// Gives a task the value of a future: from its buffer, which the task must read, or from here.
template <class T>
class FutureReader {
 public:
  /// A future of another context, or of none, is waited for now.
  FutureReader(const Future<T>& future, const Runtime* runtime) {
    const Promise& promise = promise_of(future);
    if (promise.runtime && promise.runtime.get() == runtime) {
      buffer_ = promise.buffer;
    } else {
      value_ = std::bit_cast<decltype(value_)>(future.get());
    }
  }

  const BufferRef& buffer() const { return buffer_; }
  T operator()() const { return load<T>(buffer_ ? buffer_->data() : value_.data()); }

 private:
  BufferRef buffer_;
  std::array<std::byte, sizeof(T)> value_{};
};

template <class Result, class F, class... Readers>
Future<Result> submit_then(Runtime& runtime, const F& f, const Readers&... readers) {
  const auto kernel = [f, readers...](Frame& frame) {
    store_value<Result>(frame, frame.buffer(0), f(readers()...));
  };
  return Future<Result>(
      Promise{runtime.shared_from_this(),
              compute_value(runtime, {&readers.buffer()...}, kernel_table(kernel))});
}

/// The future of `f(values...)`. It is no statement: a subset of ranks may ask for it.
template <class F, class... Values>
auto then(F f, const Future<Values>&... inputs) {
  using Result = std::decay_t<std::invoke_result_t<F&, const Values&...>>;
  Runtime* runtime = nullptr;
  for (const Promise* promise : {&promise_of(inputs)...}) {
    if (promise->runtime && promise->runtime->open()) runtime = promise->runtime.get();
  }
  if (runtime == nullptr) return Future<Result>(f(inputs.get()...));
  return as_call(*runtime, "arithmetic on futures", [&] {
    return submit_then<Result>(*runtime, f, FutureReader<Values>(inputs, runtime)...);
  });
}

}  // namespace detail
}  // namespace hta
