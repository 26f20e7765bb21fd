#pragma once

#include <chrono>
#include <cstdint>
#include <thread>

#include "hta/runtime/runtime.hpp"

// Observers that slow a program down on purpose, to show what barriers and noise would cost.

namespace hta::detail {

/// Makes all ranks wait for each other before every statement.
struct Lockstep final : Observer {
  Runtime* runtime = nullptr;

  void before_statement() override {
    if (runtime->fusion() == nullptr) runtime->wait();
  }
};

/// In each period, one rank drawn at random sleeps through the first half. Ranks on one machine
/// share the clock, and so agree on whose turn it is.
struct Jitter final : Observer {
  int rank = 0;
  int ranks = 1;
  double period = 0;

  void before_poll() override {
    using Seconds = std::chrono::duration<double>;
    const double turns = Seconds(Clock::now().time_since_epoch()).count() / period;
    const auto turn = static_cast<std::uint64_t>(turns);
    if (static_cast<int>(mix(mix(0, turn), 0) % ranks) != rank) return;
    std::this_thread::sleep_for(Seconds((static_cast<double>(turn) + 0.5 - turns) * period));
  }
};

}  // namespace hta::detail
