#pragma once

#include <cstring>
#include <ctime>
#include <deque>
#include <hta/distributed.hpp>
#include <memory>
#include <optional>
#include <simgrid/s4u.hpp>
#include <utility>
#include <vector>

namespace simulation {

namespace s4u = simgrid::s4u;

/// A rank on a simulated host. Its clock advances by the processor time that its code really takes,
/// and its messages follow the rules that SimGrid's MPI applies to the peers: a short one leaves at
/// once, and a long one when its receiver has heard of it. Copying them costs no time.
///
/// All ranks take turns on one thread, and spoil each other's caches. So a rank runs ahead of the
/// simulator for up to `stride`, and its messages wait for their times. It sees arrivals that late.
class Node final : public hta::Transport {
 public:
  using All = std::vector<std::shared_ptr<Node>>;

  Node(const All& all, s4u::Host* host)
      : all_(all), rank_(static_cast<int>(all.size())), host_(host) {
    for (int k = 0; k < couriers; ++k)
      s4u::Actor::create("courier", host, [this] { carry(); })->daemonize();
  }

  int rank() const override { return rank_; }
  int ranks() const override { return static_cast<int>(all_.size()); }
  bool any_thread() const override { return false; }
  bool idle() const override { return sending_ == 0; }

  void send(int to, Message message) override {
    ++sending_;
    hand_over(std::make_unique<Parcel>(Parcel{this, all_[to].get(), std::move(message)}));
  }

  void poll(Inbox& inbox) override {
    if (time_of_day() - resumed_ > stride) off_the_clock([] {});
    for (; !arrived_.empty(); arrived_.pop_front()) {
      std::unique_ptr<Parcel>& parcel = arrived_.front();
      if (parcel->received.size() == 0) {
        parcel->received = inbox.allocate(parcel->size);
        if (parcel->is_long()) {
          hand_over(std::move(parcel));
          continue;
        }
        const double before = seconds();
        std::memcpy(parcel->received.data(), parcel->copy.data(), parcel->size);
        offset_ = before - read(CLOCK_THREAD_CPUTIME_ID);
      }
      inbox.deliver(parcel->from->rank_, std::move(parcel->received));
    }
  }

  std::optional<double> wait(double most) override {
    double waited = 0;
    off_the_clock([&] {
      const double start = s4u::Engine::get_clock();
      if (arrived_.empty() && !has_news_) {
        asleep_ = true;
        bell_->acquire_timeout(most);
        asleep_ = false;
      }
      has_news_ = false;
      waited = s4u::Engine::get_clock() - start;
    });
    return waited;
  }

  /// The simulated time of the rank that is running, by a clock that is cheap to read.
  static double time_of_day() { return read(CLOCK_MONOTONIC) + day_offset; }

  /// Sets this rank's clocks to the simulator's.
  void resume() {
    resumed_ = s4u::Engine::get_clock();
    day_offset = resumed_ - read(CLOCK_MONOTONIC);
    offset_ = resumed_ - read(CLOCK_THREAD_CPUTIME_ID);
  }

  /// Lets the simulator catch up with this rank, and then calls `action`, which may block in it.
  template <class Action>
  void off_the_clock(Action action) {
    const double time = seconds();
    for (; unannounced_ > 0; --unannounced_) work_->release();
    s4u::this_actor::sleep_until(time);
    action();
    resume();
  }

 private:
  static constexpr double stride = 250e-6;
  static constexpr std::size_t long_bytes = 65536;
  static constexpr std::size_t envelope_bytes = 16;
  /// How many transfers a node has under way at once.
  static constexpr int couriers = 16;

  struct Parcel {
    Node* from;
    Node* to;
    Message sent;
    std::size_t size = sent.size();
    double due = 0;
    std::vector<std::byte> copy{};
    Message received{};

    bool is_long() const { return size >= long_bytes; }
  };

  static double read(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  double seconds() const { return read(CLOCK_THREAD_CPUTIME_ID) + offset_; }

  void hand_over(std::unique_ptr<Parcel> parcel) {
    parcel->due = seconds();
    leaving_.push_back(std::move(parcel));
    ++unannounced_;
  }

  void ring() {
    has_news_ = true;
    if (std::exchange(asleep_, false)) bell_->release();
  }

  /// A long parcel travels twice: first its envelope, and then, taken by its receiver, its bytes.
  void carry() {
    for (;;) {
      work_->acquire();
      std::unique_ptr<Parcel> parcel = std::move(leaving_.front());
      leaving_.pop_front();
      s4u::this_actor::sleep_until(parcel->due);
      Node& from = *parcel->from;
      Node& to = *parcel->to;
      const bool whole = !parcel->is_long() || parcel->received.size() > 0;
      s4u::Comm::sendto(from.host_, to.host_, envelope_bytes + (whole ? parcel->size : 0));
      if (whole) {
        const Message sent = std::move(parcel->sent);
        if (parcel->is_long()) {
          std::memcpy(parcel->received.data(), sent.data(), sent.size());
        } else {
          parcel->copy.assign(sent.data(), sent.data() + sent.size());
        }
      }
      to.arrived_.push_back(std::move(parcel));
      if (whole && --from.sending_ == 0) from.ring();
      to.ring();
    }
  }

  static inline double day_offset = 0;

  const All& all_;
  int rank_;
  s4u::Host* host_;
  double offset_ = 0;
  double resumed_ = 0;
  std::deque<std::unique_ptr<Parcel>> leaving_;
  std::deque<std::unique_ptr<Parcel>> arrived_;
  int unannounced_ = 0;  ///< Of `leaving_`, to the couriers.
  int sending_ = 0;
  bool asleep_ = false;
  bool has_news_ = false;
  s4u::SemaphorePtr work_ = s4u::Semaphore::create(0);
  s4u::SemaphorePtr bell_ = s4u::Semaphore::create(0);
};

}  // namespace simulation
