#pragma once

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "hta/network/agreement.hpp"
#include "hta/network/matcher.hpp"
#include "hta/network/network.hpp"
#include "hta/network/progress.hpp"
#include "hta/network/replicas.hpp"

namespace hta::detail {

/// The network over a transport. It numbers each statement's messages, so that two ranks match them
/// by the order in which they submit them.
class Connection final : public Network {
 public:
  [[gnu::cold]] explicit Connection(Process& process) : process_(process), matcher_(process) {
    if (!process.transport().any_thread()) return;
    process.scheduler().poll_with(&matcher_);
    try {
      progress_.reset(new ProgressThread(process, matcher_));
    } catch (const std::exception&) {
      // The other ranks have their contexts, so this one must exist to tell them.
      process.failures().raise(0, [&] {
        return text("out of memory: rank ", process.rank(), " cannot start a thread");
      });
    }
  }

  void poll() override { matcher_.poll(); }
  std::optional<double> wait(double seconds) override { return matcher_.wait(seconds); }
  bool has_sent() const override { return matcher_.has_sent(); }
  bool congested() const override { return matcher_.congested(); }
  std::uint64_t messages_sent() const override { return messages_sent_ + matcher_.notes_sent(); }
  std::uint64_t bytes_sent() const override { return matcher_.bytes_sent() + bytes_pretended_; }

  void stalled(double seconds) override {
    matcher_.probe();
    const bool reported = stall_seconds_ >= timeout_ && seconds > stall_seconds_;
    stall_seconds_ = seconds;
    if (reported || seconds < timeout_) return;
    const std::string line = insist([&] {
      return text("rank ", process_.rank(), " has waited ", static_cast<index_t>(seconds * 1000),
                  " ms for ", matcher_.awaited());
    });
    report_ ? report_(line) : void(std::fprintf(stderr, "hta: %s\n", line.c_str()));
  }

  void set_timeout(double seconds, std::function<void(const std::string&)> report) override {
    timeout_ = seconds;
    report_ = std::move(report);
  }

  void planned(std::uint64_t statement) override {
    matcher_.planned(statement);
    indices_.clear();
  }

  std::uint64_t epoch() const { return matcher_.epoch(); }
  Replicas& replicas() { return replicas_; }

  /// Submits a task that will call `send` or `send_failure` once.
  [[gnu::noinline]] void submit_send(Task& task, int to, std::size_t expected) {
    const MessageKey key = next_key(true, to);
    task.peer = to;
    task.message = key.index;
    if (task.light && process_.may_run_now(task)) {
      ++messages_sent_;
      return process_.graph().run_now(task);
    }
    process_.dry() ? void(bytes_pretended_ += expected) : matcher_.promise(key);
    try {
      process_.graph().submit(task);
    } catch (...) {
      matcher_.retract(key);
      throw;
    }
    ++messages_sent_;
  }

  /// `fill` writes the payload. The `failures` of its parts follow it.
  [[gnu::noinline]] void send(const Label& label, std::size_t bytes, const ByteWriter& failures,
                              FunctionRef<void(std::byte*)> fill) {
    Allocation message = process_.pool().allocate(sizeof(Header) + bytes + failures.bytes().size());
    Header header = header_for(label);
    header.payload = bytes;
    new (message.data()) Header(header);
    fill(payload_of(message));
    std::memcpy(payload_of(message) + bytes, failures.bytes().data(), failures.bytes().size());
    matcher_.send(label.key, std::move(message));
  }

  /// The same for a message that lacks only its header.
  void send(const Label& label, Allocation message) {
    Header header = header_for(label);
    header.payload = message.size() - sizeof(Header);
    new (message.data()) Header(header);
    matcher_.send(label.key, std::move(message));
  }

  [[gnu::cold]] void send_failure(const Label& label, const Failure& failure) {
    const ByteWriter note = insist([&] {
      ByteWriter out;
      note_failure(out, whole_buffer, failure);
      return out;
    });
    matcher_.send(label.key, make_message(process_.pool(), header_for(label), note.bytes()));
  }

  /// Takes a light message if it comes at once, and otherwise submits a task that it finishes.
  /// The last three are for reports.
  [[gnu::noinline]] void submit_receive(Batch& batch, const BufferRef& buffer, int from,
                                        std::uint64_t array = 0, const Point* tile = nullptr,
                                        int dims = 0) {
    const MessageKey key = next_key(false, from);
    if (is_light_message(buffer->expected) && process_.may_wait_briefly()) {
      Backoff backoff(true);
      const auto patient = [&] { return process_.pause_briefly(backoff); };
      if (matcher_.take(key, process_.position().hash, *buffer, patient)) return;
    }
    Task& task =
        process_.graph().create(batch, Task::Kind::receive, 0, is_light_message(buffer->expected));
    task.uses.push_back({task.kept.push_back(buffer).get(), Access::overwrite});
    for (Record& part : buffer->parts) task.uses.push_back({&part, Access::overwrite});
    process_.graph().submit(task);
    if (process_.dry()) {
      buffer->memory = process_.pool().pretend(buffer->expected);
      return process_.scheduler().finish(task, 0);
    }
    matcher_.expect(key, {&task, buffer.get(), process_.position().hash, array, tile, dims});
  }

  void invalidate(std::uint64_t array, const AnyBox& written) override {
    replicas_.invalidate(array, written);
  }
  void forget(std::uint64_t array) override { replicas_.forget(array); }

  void send_note(Note note) override { matcher_.send_note(std::move(note)); }
  bool take_note(Note& note) override { return matcher_.take_note(note); }

  [[gnu::cold]] void announce(const Alarm& alarm) override { matcher_.announce(alarm); }

  [[gnu::cold]] Verdict agree(int level, std::uint64_t abandoned) override {
    if (process_.dry()) {
      replicas_.drop(false);
      return {};
    }
    const Vote vote = hold_vote(process_, matcher_, level, abandoned);
    const Poison poison = vote.verdict();
    replicas_.drop(static_cast<bool>(poison));
    return {poison, static_cast<int>(vote.lowest), static_cast<int>(vote.highest), vote.abandoned,
            vote.dissenter == Vote::nobody && vote.leaver == Vote::nobody};
  }

  /// A leaver keeps voting, and answering probes, until all leave and no message is under way.
  [[gnu::cold]] void leave() override {
    if (process_.dry()) return process_.drain();
    while (hold_vote(process_, matcher_, Vote::leaving).stayers > 0) continue;
    matcher_.fall_silent();
    while (hold_vote(process_, matcher_, Vote::leaving).in_flight != 0) continue;
    progress_.reset();
  }

 private:
  MessageKey next_key(bool outgoing, int peer) {
    return {matcher_.epoch(), process_.position().statement, peer,
            indices_[route(outgoing, peer)]++};
  }

  static Header header_for(const Label& label) {
    return {Header::Kind::data, label.key.index, label.key.epoch, label.key.statement, label.hash};
  }

  Process& process_;
  Matcher matcher_;
  Replicas replicas_;

  SparseTable<std::uint32_t> indices_;  ///< Messages so far in this statement, by route.
  std::uint64_t messages_sent_ = 0;
  std::uint64_t bytes_pretended_ = 0;
  double timeout_ = std::numeric_limits<double>::infinity();
  double stall_seconds_ = 0;
  std::function<void(const std::string&)> report_;
  Owned<ProgressThread> progress_;
};

}  // namespace hta::detail
