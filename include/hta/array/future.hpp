#pragma once

#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "hta/array/element.hpp"
#include "hta/runtime/call.hpp"
#include "hta/runtime/statement.hpp"

namespace hta {

template <class T>
class Future;

namespace detail {

/// A future without its type. Without a runtime, the value was known from the start.
struct Promise {
  std::shared_ptr<Runtime> runtime;
  PacketRef packet;
};

template <class T>
inline constexpr bool is_future = false;
template <class T>
inline constexpr bool is_future<Future<T>> = true;

template <class T>
void store_value(Frame& frame, Packet& packet, const T& value) {
  std::memcpy(frame.allocate(packet, sizeof(T)), &value, sizeof(T));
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
      promise_.runtime->await(promise_.packet->cell);
    }
    const bool computed = promise_.runtime && !promise_.runtime->dry();
    return detail::load<T>(computed ? promise_.packet->data() : value_.data());
  }

  // The packet's memory belongs to the runtime, so the packet must go first.
  Future(const Future&) = default;
  Future(Future&&) noexcept = default;
  Future& operator=(Future other) noexcept {
    std::swap(promise_.runtime, other.promise_.runtime);
    std::swap(promise_.packet, other.promise_.packet);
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

/// Gives a task the value of a future: from its packet, which the task must read, or from here.
template <class T>
class FutureReader {
 public:
  /// A future of another context, or of none, is waited for now.
  FutureReader(const Future<T>& future, const Runtime* runtime) {
    const Promise& promise = promise_of(future);
    if (promise.runtime && promise.runtime.get() == runtime) {
      packet_ = promise.packet;
    } else {
      value_ = std::bit_cast<decltype(value_)>(future.get());
    }
  }

  const PacketRef& packet() const { return packet_; }
  T operator()() const { return load<T>(packet_ ? packet_->data() : value_.data()); }

 private:
  PacketRef packet_;
  std::array<std::byte, sizeof(T)> value_{};
};

template <class Result, class F, class... Readers>
Future<Result> submit_then(Runtime& runtime, const F& f, const Readers&... readers) {
  Promise promise{runtime.shared_from_this(), make_packet()};
  const Statement statement(runtime, "arithmetic on futures", Statement::Local{});
  TaskBuilder task = statement.task(copy_priority);
  ((readers.packet() ? void(task.use(readers.packet()->cell, Access::read)) : void()), ...);
  task.write(promise.packet).submit([f, readers..., out = promise.packet.get()](Frame& frame) {
    store_value<Result>(frame, *out, f(readers()...));
  });
  return Future<Result>(std::move(promise));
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
