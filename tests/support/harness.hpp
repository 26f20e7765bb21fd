#pragma once

#include <catch2/catch.hpp>

#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "hta/hta.hpp"

// Runs one program on many executors. Catch2's assertions are not thread-safe, and one that fails
// on one rank would strand the others, so programs use EXPECT, which only takes note.

namespace test {

using Program = std::function<void(hta::Context&)>;

/// Whether this process is a rank of an MPI job. Then only cases tagged [distributed] run.
bool under_mpi();

/// On the MPI job's ranks; otherwise serially, on TBB, and on 1, 2, 3 and 6 shuffled in-process
/// ranks with `seeds` seeds each. Every second run has tiny windows, messages and caches.
void everywhere(const Program& program, int seeds = 1);

/// On exactly that many ranks with the default limits: in-process, or the MPI job's first ones
/// (not at all if it has fewer). For tests that count messages.
void on_ranks(int ranks, const Program& program, int seeds = 1);

/// `everywhere`, and all ranks of all runs return the same bytes as a serial run does.
void same_bytes_everywhere(const std::function<std::string(hta::Context&)>& program, int seeds);

/// The same for a program that returns a trivially copyable value, or a vector of them.
template <class F>
void same_bits_everywhere(F program, int seeds = 1) {
  same_bytes_everywhere(
      [&](hta::Context& ctx) {
        const auto value = program(ctx);
        if constexpr (std::is_trivially_copyable_v<decltype(value)>) {
          return std::string(reinterpret_cast<const char*>(&value), sizeof(value));
        } else {
          return std::string(reinterpret_cast<const char*>(value.data()),
                             value.size() * sizeof(value[0]));
        }
      },
      seeds);
}

/// From any thread. The functions above, and `check_expectations`, report what failed.
void expect(bool holds, const char* what, const char* file, int line,
            const std::string& detail = {});
void check_expectations();

/// Expects `action` to throw an exception of the type, whose message contains `part`.
void expect_throw(hta::detail::FunctionRef<void()> action, bool task_error, const std::string& part,
                  const char* what, const char* file, int line);

}  // namespace test

#define EXPECT(...) ::test::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

/// An `hta::Error` that is no `TaskError`.
#define EXPECT_ERROR(part, ...) \
  ::test::expect_throw([&] { (void)(__VA_ARGS__); }, false, part, #__VA_ARGS__, __FILE__, __LINE__)

#define EXPECT_TASK_ERROR(part, ...) \
  ::test::expect_throw([&] { (void)(__VA_ARGS__); }, true, part, #__VA_ARGS__, __FILE__, __LINE__)
