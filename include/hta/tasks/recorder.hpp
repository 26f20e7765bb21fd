#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "hta/core/spin_lock.hpp"
#include "hta/tasks/observer.hpp"

namespace hta::detail {

/// Keeps one rank's events, on a track for each lane and one for everything else.
class Recorder final : public Observer {
 public:
  /// For each track. Later events still count in the totals.
  static constexpr std::size_t max_events = std::size_t{1} << 20;

  struct Event {
    enum class Kind { kernel, send, departure, arrival };

    Kind kind;
    const char* name;
    std::uint64_t number;  ///< A task's statement, or a message's id.
    double start;          ///< Seconds since the recording began.
    double seconds;
    int peer;
    std::size_t bytes;
  };

  struct alignas(64) Track {
    SpinLock lock;
    std::vector<Event> events;
    std::uint64_t dropped = 0;
    double kernels = 0;
    double waiting = 0;
    double last_end = 0;
  };

  /// On the program thread, while no task runs.
  void start(int lanes) {
    tracks_ = std::vector<Track>(lanes + 1);
    program_ = std::this_thread::get_id();
    origin_ = Clock::now();
  }

  bool started() const { return !tracks_.empty(); }

  /// Returns the seconds recorded.
  double stop() {
    const double seconds = since_origin(Clock::now());
    for (std::size_t lane = 1; lane + 1 < tracks_.size(); ++lane) {
      tracks_[lane].waiting += seconds - tracks_[lane].last_end;
    }
    return seconds;
  }

  Clock::time_point origin() const { return origin_; }
  std::vector<Track> take_tracks() { return std::move(tracks_); }

  void ran(const Task& task, int lane, Clock::time_point start, bool idled) override {
    const double begin = since_origin(start);
    const double end = since_origin(Clock::now());
    const bool stand_in = lane == 0 && std::this_thread::get_id() != program_;
    const bool kernel = task.kind != Task::Kind::send;
    Track& track = stand_in ? tracks_.back() : tracks_[lane];
    const std::lock_guard guard(track.lock);
    if (kernel) track.kernels += end - begin;
    if (lane > 0 && (idled || track.last_end == 0)) track.waiting += begin - track.last_end;
    track.last_end = end;
    add(track, {kernel ? Event::Kind::kernel : Event::Kind::send, task.batch->name,
                task.batch->statement, begin, end - begin, 0, 0});
  }

  void waited(Clock::time_point start, Clock::time_point end) override {
    tracks_[0].waiting += std::chrono::duration<double>(end - start).count();
  }

  void message(bool sent, int peer, std::uint64_t id, std::size_t bytes) override {
    const std::lock_guard guard(tracks_.back().lock);
    add(tracks_.back(), {sent ? Event::Kind::departure : Event::Kind::arrival, "", id,
                         since_origin(Clock::now()), 0, peer, bytes});
  }

 private:
  double since_origin(Clock::time_point time) const {
    return std::chrono::duration<double>(time - origin_).count();
  }

  static void add(Track& track, const Event& event) {
    try {
      if (track.events.size() < max_events) return track.events.push_back(event);
    } catch (const std::bad_alloc&) {
    }
    ++track.dropped;
  }

  std::vector<Track> tracks_;
  std::thread::id program_;
  Clock::time_point origin_;
};

}  // namespace hta::detail
