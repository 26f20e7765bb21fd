#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hta/executor/context.hpp"
#include "hta/io/draft.hpp"
#include "hta/io/on_every_rank.hpp"
#include "hta/runtime/blocking.hpp"
#include "hta/runtime/interference.hpp"
#include "hta/tasks/recorder.hpp"

// A run as one file in Chrome's trace format, which Perfetto opens.

namespace hta {

/// Where one rank's time went, in seconds summed over its threads.
struct TimeSplit {
  double kernels = 0;
  /// Planning, scheduling, packing messages, and the program's own code between statements.
  double runtime = 0;
  double waiting = 0;
};

namespace detail {

/// Appends one event and its comma. Names are the library's literals, which need no escapes.
template <class... Values>
void append_event(std::string& out, const char* format, Values... values) {
  char line[320];
  out.append(line, std::min<std::size_t>(std::snprintf(line, sizeof(line), format, values...),
                                         sizeof(line) - 1));
  out += ",\n";
}

inline void append_event(std::string& out, const Recorder::Event& event, int rank, int track,
                         double offset) {
  using Kind = Recorder::Event::Kind;
  const auto start = static_cast<long long>((event.start + offset) * 1e9);
  const auto length = static_cast<long long>(event.seconds * 1e9);
  const auto number = static_cast<unsigned long long>(event.number);
  const std::string place = text("\"pid\":", rank, ",\"tid\":", track, ",\"ts\":", start, "e-3");
  if (event.kind == Kind::kernel || event.kind == Kind::send) {
    return append_event(
        out, R"({"ph":"X","name":"%s","cat":"%s",%s,"dur":%llde-3,"args":{"statement":%llu}})",
        event.name, event.kind == Kind::kernel ? "kernel" : "pack", place.c_str(), length, number);
  }
  const bool sent = event.kind == Kind::departure;
  append_event(out,
               R"({"ph":"X","name":"%s %d","cat":"message",%s,"dur":1e-3,"args":{"bytes":%zu}})",
               sent ? "to" : "from", event.peer, place.c_str(), event.bytes);
  append_event(out, R"({"ph":"%s","bp":"e","name":"message","cat":"message","id":"0x%llx",%s})",
               sent ? "s" : "f", number, place.c_str());
}

inline std::string trace_events(const std::vector<Recorder::Track>& tracks, int rank,
                                double offset) {
  std::string out;
  append_event(out, R"({"ph":"M","name":"process_name","pid":%d,"args":{"name":"rank %d"}})", rank,
               rank);
  for (int track = 0; track < std::ssize(tracks); ++track) {
    std::string name = track + 1 == std::ssize(tracks) ? "messages" : text("thread ", track);
    if (tracks[track].dropped > 0)
      name += text(" (", tracks[track].dropped, " later events dropped)");
    append_event(out, R"({"ph":"M","name":"thread_name","pid":%d,"tid":%d,"args":{"name":"%s"}})",
                 rank, track, name.c_str());
    for (const Recorder::Event& event : tracks[track].events)
      append_event(out, event, rank, track, offset);
  }
  return out;
}

/// What each rank tells the others.
struct TraceSummary {
  TimeSplit split;
  double origin;  ///< By its own steady clock.
};

/// Ranks on one machine share a clock. Elsewhere, their starts after a wait count as one instant.
inline double clock_offset(const std::vector<TraceSummary>& summaries, int rank) {
  double first = summaries[0].origin;
  double last = first;
  for (const TraceSummary& each : summaries) {
    first = std::min(first, each.origin);
    last = std::max(last, each.origin);
  }
  return last - first < 0.1 ? summaries[rank].origin - first : 0;
}

inline std::vector<TimeSplit> finish_trace(Context& context, const std::string& path) {
  Runtime& runtime = runtime_of(context);
  auto& recorder = runtime.attachment<Recorder>();
  if (!recorder.started()) fail("write_trace() needs start_trace() first");
  context.wait();
  runtime.observers().set(recorder, false);
  const double seconds = recorder.stop();
  const std::vector<Recorder::Track> tracks = recorder.take_tracks();

  TraceSummary mine{{},
                    std::chrono::duration<double>(recorder.origin().time_since_epoch()).count()};
  for (const Recorder::Track& track : tracks) {
    mine.split.kernels += track.kernels;
    mine.split.waiting += track.waiting;
  }
  mine.split.runtime =
      std::max(seconds * runtime.threads() - mine.split.kernels - mine.split.waiting, 0.0);
  std::vector<TraceSummary> summaries;
  std::vector<TimeSplit> splits;
  for (const std::string& bytes :
       all_gather(runtime, {reinterpret_cast<const char*>(&mine), sizeof(mine)})) {
    std::memcpy(&summaries.emplace_back(), bytes.data(), sizeof(mine));
    splits.push_back(summaries.back().split);
  }

  require_same_path(context, path);
  std::optional<TextOutput> file;
  run_on_every_rank(context, [&] {
    if (runtime.rank() == 0) file.emplace(path).write("{\"traceEvents\":[\n");
  });
  const std::string events =
      trace_events(tracks, runtime.rank(), clock_offset(summaries, runtime.rank()));
  if (file) file->write(events);
  gather_in_turn(runtime, events, [&](std::string_view theirs) { file->write(theirs); });
  run_on_every_rank(context, [&] {
    if (!file) return;
    file->write(R"({"ph":"M","name":"process_sort_index","pid":0,"args":{"sort_index":0}}]})");
    file->write("\n");
    file->commit();
  });
  return splits;
}

}  // namespace detail

/// Starts recording every task and message, after a wait. Collective.
inline void start_trace(Context& context) {
  detail::Runtime& runtime = runtime_of(context);
  detail::as_call(runtime, "start_trace()", [&] {
    context.wait();
    auto& recorder = runtime.attachment<detail::Recorder>();
    recorder.start(runtime.threads());
    runtime.observers().set(recorder, true);
  });
}

/// Waits, ends the recording, and has rank 0 write all ranks' events to `path`. Returns each
/// rank's time. Collective.
inline std::vector<TimeSplit> write_trace(Context& context, const std::string& path) {
  return detail::as_call(runtime_of(context), "write_trace()",
                         [&] { return detail::finish_trace(context, path); });
}

/// To show what barriers would cost: while it is on, all ranks wait for each other before every
/// statement. Collective; it waits.
inline void set_lockstep(Context& context, bool enabled) {
  detail::Runtime& runtime = runtime_of(context);
  detail::as_call(runtime, "set_lockstep()", [&] {
    context.wait();
    auto& lockstep = runtime.attachment<detail::Lockstep>();
    lockstep.runtime = &runtime;
    runtime.observers().set(lockstep, enabled);
  });
}

/// To show what noise costs: in each period of so many seconds, one rank drawn at random sleeps
/// through the first half. 0 ends it. Collective; it waits.
inline void set_jitter(Context& context, double seconds) {
  if (!(seconds >= 0 && seconds <= 3600))
    detail::fail("the period of the jitter lies between 0 and 3600 seconds");
  detail::Runtime& runtime = runtime_of(context);
  detail::as_call(runtime, "set_jitter()", [&] {
    context.wait();
    auto& jitter = runtime.attachment<detail::Jitter>();
    jitter.rank = runtime.rank();
    jitter.ranks = runtime.ranks();
    jitter.period = seconds;
    runtime.observers().set(jitter, seconds > 0);
  });
}

}  // namespace hta
