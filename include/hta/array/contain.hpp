#pragma once

#include <array>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/array/kernels.hpp"

namespace hta {

struct ContainOptions {
  /// How many times the body may run again after its first failure.
  int retries = 1;
};

namespace detail {

inline void check_retries(const ContainOptions& options) {
  if (options.retries < 0) fail("retries cannot be negative, as ", options.retries, " is");
}

/// A copy of a tile that a kernel may write.
template <class Value>
struct Saved {
  explicit Saved(const Value& /*value of a future*/) {}
  void restore() {}
};

template <class T, int N>
class Saved<Tile<T, N>> {
 public:
  explicit Saved(const Tile<T, N>& tile) : memory_{nullptr} {
    if constexpr (!std::is_const_v<T>) {
      memory_.data = reinterpret_cast<std::byte*>(tile.data());
      for (int d = 0; d < N; ++d) {
        shape_[d] = tile.extent(d);
        memory_.stride[d] = tile.stride(d);
      }
      bytes_.resize(volume(shape_, N) * sizeof(T));
      copy_strided(dense(), memory_, shape_, N, sizeof(T));
    }
  }

  void restore() { copy_strided(memory_, dense(), shape_, N, sizeof(T)); }

 private:
  Strided dense() {
    return {bytes_.data(), dense_strides(shape_, N, memory_.stride[0] == 1 ? 0 : N - 1)};
  }

  Strided memory_;
  Point shape_;
  std::vector<std::byte> bytes_;
};

template <class Kernel, class Check>
struct RetriedKernel {
  Kernel kernel;
  Check check;
  int retries;

  template <class... Tiles>
  void operator()(const Tiles&... tiles) const {
    std::tuple<Saved<Tiles>...> saved{Saved<Tiles>(tiles)...};
    for (int attempts = 1;; ++attempts) {
      try {
        kernel(tiles...);
        if (check(tiles...)) return;
        fail("the check failed");
      } catch (...) {
        std::apply([](auto&... each) { (each.restore(), ...); }, saved);
        if (attempts > retries) throw;
      }
    }
  }
};

template <class Kernel, class Check>
inline constexpr bool runs_ahead<RetriedKernel<Kernel, Check>> =
    runs_ahead<Kernel>&& runs_ahead<Check>;

}  // namespace detail

/// Runs `body()`, then `check()`, which returns a bool or a future of one. If either throws, a
/// task fails or the check is false on any rank, all ranks restore the `inout` arrays and run it
/// again. Out of retries, it restores them and throws a `TaskError`, which an enclosing domain
/// takes as a failure of its own body. Collective; it waits before and after.
template <class Body, class Check, class... T, int... N>
void contain(Context& context, const ContainOptions& options, Body&& body, Check&& check,
             const detail::Typed<T, N>&... arrays) {
  static_assert(!(std::is_const_v<T> || ...),
                "hta: name the arrays that contain() preserves with inout()");
  detail::check_retries(options);
  const std::array<detail::Contained, sizeof...(N)> named{
      detail::Contained{arrays.view, arrays.handle}...};
  detail::run_contained(runtime_of(context), named, options.retries, [&] {
    body();
    if constexpr (detail::is_future<decltype(check())>) {
      return static_cast<bool>(check().get());
    } else {
      return static_cast<bool>(check());
    }
  });
}

/// `execute` in a domain of its own: while `kernel` throws or `check`, given the same tiles, is
/// false, the task restores its outputs and runs again. Nobody waits or communicates for that.
template <class Kernel, class Check, class... T, int... N>
void contain(const ContainOptions& options, Kernel kernel, Check check,
             detail::Typed<T, N>... operands) {
  detail::check_retries(options);
  execute(
      detail::RetriedKernel<Kernel, Check>{std::move(kernel), std::move(check), options.retries},
      std::move(operands)...);
}

}  // namespace hta
