#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hta/core/bytes.hpp"
#include "hta/core/sparse_table.hpp"
#include "hta/core/tree.hpp"
#include "hta/network/message.hpp"
#include "hta/network/peer.hpp"
#include "hta/network/process.hpp"
#include "hta/network/shared_transport.hpp"

namespace hta::detail {

/// Matches messages with receives, whichever comes first, and keeps two ranks honest with each
/// other. Credit bounds what a fast sender can pile up at a slow receiver. A rank that waits long
/// probes its peers, and learns of messages that will never come because the peer has left or
/// runs another program. Alarms spread along the edges of a binomial tree.
class Matcher final : public Transport::Inbox, public Scheduler::Poller {
 public:
  /// The message will go into `buffer` and finish `task`.
  struct Receive {
    Task* task = nullptr;
    Buffer* buffer = nullptr;
    std::uint64_t hash = 0;
    /// For reports: the array of its first box, if it has boxes, and that box's tile.
    std::uint64_t array = 0;
    const Point* tile = nullptr;
    int dims = 0;
  };

  explicit Matcher(Process& process)
      : process_(process),
        transport_(process.transport()),
        credit_(process.limits().credit_bytes) {}

  void poll() override { transport_.poll(*this); }
  std::optional<double> wait(double seconds) { return transport_.wait(seconds); }

  std::uint64_t epoch() const { return epoch_; }
  bool congested() const { return congested_.load(std::memory_order_relaxed) > 0; }
  bool has_sent() const { return transport_.has_sent(); }
  std::uint64_t bytes_sent() const { return bytes_sent_.load(); }
  std::uint64_t notes_sent() const { return notes_sent_.load(); }
  void planned(std::uint64_t statement) { planned_.store(statement, std::memory_order_release); }

  /// At submission: a task will call `send` with this key.
  [[gnu::noinline]] void promise(const MessageKey& key) {
    const std::lock_guard guard(mutex_);
    insist([&] { unsent_[key]; });
  }

  /// The task could not be submitted after all.
  [[gnu::cold]] void retract(const MessageKey& key) {
    const std::lock_guard guard(mutex_);
    unsent_.erase(key);
  }

  [[gnu::cold]] void announce(const Alarm& alarm) {
    const std::lock_guard guard(mutex_);
    spread(alarm);
  }

  [[gnu::noinline]] void send(const MessageKey& key, Allocation message) {
    bytes_sent_.fetch_add(header_of(message).payload, std::memory_order_relaxed);
    observe(true, key, header_of(message).payload);
    const std::lock_guard guard(mutex_);
    if (!unsent_.empty()) unsent_.erase(key);
    Peer& peer = peer_at(key.peer);
    account(peer, peer.charged + charge(message), peer.credited);
    transmit(key.peer, peer, std::move(message));
  }

  [[gnu::noinline]] void expect(const MessageKey& key, const Receive& receive) {
    const std::lock_guard guard(mutex_);
    const auto found = match_at(key);
    static_cast<Receive&>(found->second) = receive;
    if (found->second.message.size() > 0) complete(found);
  }

  /// In place of `expect`, for a message that may be about to come. It polls while `patient()`,
  /// and returns whether `buffer` has the message. Whatever is unusual is left to `expect`.
  [[gnu::noinline]] bool take(const MessageKey& key, std::uint64_t hash, Buffer& buffer,
                              FunctionRef<bool()> patient) {
    {
      const std::lock_guard guard(mutex_);
      if (const auto found = matches_.find(key); found != matches_.end()) {
        if (!is_usual(found->second.message, hash)) return false;
        take_up(key, std::move(found->second.message), buffer);
        matches_.erase(found);
        return true;
      }
      awaited_ = {key, hash};
      awaited_buffer_.store(&buffer, std::memory_order_relaxed);
    }
    do {
      poll();
      if (awaited_buffer_.load(std::memory_order_acquire) == nullptr) return true;
    } while (patient());
    const std::lock_guard guard(mutex_);
    return awaited_buffer_.exchange(nullptr, std::memory_order_relaxed) == nullptr;
  }

  [[gnu::noinline]] void send_note(Note note) {
    if (!note.has_payload()) note.message = control({});
    const std::size_t bytes = note.message.size() - sizeof(Header);
    ++notes_sent_;
    bytes_sent_.fetch_add(bytes, std::memory_order_relaxed);
    observe(true, key_of(note), bytes);
    const std::lock_guard guard(mutex_);
    new (note.message.data())
        Header{Header::Kind::note, note.index, epoch_, note.statement, note.hash, 0, bytes};
    transmit(note.peer, peer_at(note.peer), std::move(note.message));
  }

  [[gnu::noinline]] bool take_note(Note& note) {
    const std::lock_guard guard(mutex_);
    bool found = false;
    const std::uint64_t statement = note.statement;
    notes_.remove_if([&](Note& each) {
      if (each.statement != statement || each.hash != note.hash) return each.statement <= statement;
      if (found) return false;
      note = std::move(each);
      return found = true;
    });
    return found;
  }

  /// The oldest thing that this rank is waiting for, in words.
  [[gnu::cold]] std::string awaited() {
    const std::lock_guard guard(mutex_);
    for (const auto& [key, match] : matches_) {
      if (match.task == nullptr) continue;
      const std::string what = match.array == 0 ? "a value"
                                                : text("tile ", show(*match.tile, match.dims),
                                                       " of array ", match.array);
      return text(what, " from rank ", key.peer, ", in statement ", key.statement, " (",
                  match.task->batch->name, ")");
    }
    for (const auto& [rank, peer] : peers_) {
      if (peer->charged - peer->credited > credit_)
        return text("rank ", rank, " to take up its messages");
    }
    return voter_ >= 0 ? text("rank ", voter_, ", or one that it speaks for, to wait or close too")
                       : "its own tasks or sends";
  }

  [[gnu::cold]] void probe() {
    const std::lock_guard guard(mutex_);
    drop_orphans();
    if (sealed_at_ != never) spread({sealed_at_ + 1, process_.rank(), Alarm::Cause::diverged});
    for (const auto& [key, match] : matches_) {
      Peer& peer = peer_at(key.peer);
      if (match.task == nullptr || std::exchange(peer.probed, true)) continue;
      ++probes_;
      transmit(key.peer, peer, control({.kind = Header::Kind::probe, .epoch = epoch_}));
    }
  }

  /// This rank will submit nothing after `statement` in this epoch. Should it then have to wait,
  /// it tells the others, in case they are running on without it.
  [[gnu::cold]] void seal(std::uint64_t statement, bool leaving) {
    const std::lock_guard guard(mutex_);
    leaving_ = leaving;
    sealed_at_ = statement;
    if (leaving) spread({statement + 1, process_.rank(), Alarm::Cause::left});
    planned(never);
    drop_orphans();
  }

  /// `lasting` is the alarm that the agreement leaves in force, if any.
  [[gnu::cold]] void next_epoch(std::uint64_t statement, const Alarm& lasting) {
    const std::lock_guard guard(mutex_);
    ++epoch_;
    sealed_at_ = never;
    process_.alarms().reset(lasting);
    spread(std::exchange(early_alarm_, {}));
    planned(leaving_ ? never : statement);
    drop_orphans();
  }

  /// All ranks are leaving: from now on only votes are sent.
  void fall_silent() {
    const std::lock_guard guard(mutex_);
    silent_ = true;
  }

  /// Whether nothing that this rank started is still under way.
  [[gnu::cold]] bool quiet() {
    if (!transport_.idle()) return false;
    const std::lock_guard guard(mutex_);
    return probes_ == 0;
  }

  /// Messages sent less messages received, votes aside.
  std::uint64_t balance() {
    const std::lock_guard guard(mutex_);
    return balance_;
  }

  [[gnu::cold]] void send_vote(int to, const std::string& vote) {
    transport_.send(to, control({.kind = Header::Kind::vote, .epoch = epoch_}, vote));
  }

  /// False if this epoch's vote from that rank has not come.
  [[gnu::cold]] bool take_vote(int from, std::string& vote) {
    const std::lock_guard guard(mutex_);
    const auto found = votes_.find({epoch_, 0, from});
    voter_ = found == votes_.end() ? from : -1;
    if (found == votes_.end()) return false;
    const Allocation& message = found->second.message;
    insist([&] {
      vote.assign(reinterpret_cast<const char*>(payload_of(message)),
                  message.size() - sizeof(Header));
    });
    votes_.erase(found);
    return true;
  }

  Allocation allocate(std::size_t bytes) override {
    Pool& pool = process_.pool();
    if (bytes > Pool::vital_bytes) return pool.allocate(bytes);
    return insist([&] { return pool.allocate_vital(bytes); });
  }

  void deliver(int from, Allocation message) override {
    const Header header = header_of(message);
    const std::lock_guard guard(mutex_);
    if (header.kind == Header::Kind::vote) {
      insist([&]() -> Match& {
        return votes_[{header.epoch, 0, from}];
      }).message = std::move(message);
      return;
    }
    Peer& peer = peer_at(from);
    peer.count_arrival(header.serial);
    --balance_;
    if (header.alarm.raised() && header.epoch == epoch_) spread(header.alarm);
    if (header.epoch > epoch_ && header.alarm.precedes(early_alarm_)) early_alarm_ = header.alarm;
    if (header.kind == Header::Kind::data) {
      const MessageKey key{header.epoch, header.statement, from, header.index};
      Buffer* awaited = awaited_buffer_.load(std::memory_order_relaxed);
      if (awaited != nullptr && key == awaited_.key && is_usual(message, awaited_.hash)) {
        take_up(key, std::move(message), *awaited);
        awaited_buffer_.store(nullptr, std::memory_order_release);
      } else {
        const auto found = match_at(key);
        found->second.message = std::move(message);
        if (found->second.task != nullptr || orphan(key)) complete(found);
      }
    } else if (header.kind == Header::Kind::credit) {
      account(peer, peer.charged, std::max(peer.credited, header.payload));
    } else if (header.kind == Header::Kind::probe) {
      send_status(from, peer, header.epoch);
    } else if (header.kind == Header::Kind::status) {
      peer.status = std::move(message);
    } else if (header.kind == Header::Kind::note) {
      insist([&] { reserve_one(notes_); });
      notes_.push_back({header.statement, header.hash, from, header.index, std::move(message)});
      observe(false, key_of(notes_.back()), header.payload);
    }
    // A status speaks for all that its sender sent before it.
    if (peer.status.size() > 0 && header_of(peer.status).serial <= peer.received) {
      apply_status(from, peer);
    }
  }

 private:
  struct Match : Receive {
    Allocation message;
  };

  using Matches = std::map<MessageKey, Match>;

  static std::uint64_t charge(const Allocation& message) {
    return header_of(message).payload + 4096;
  }

  /// For observers. It is no planned message's.
  static MessageKey key_of(const Note& note) { return {0, note.statement, note.peer, ~note.index}; }

  Peer& peer_at(int rank) {
    if (rank != last_rank_) last_peer_ = insist([&] { return &peers_[rank]; });
    last_rank_ = rank;
    return *last_peer_;
  }

  Matches::iterator match_at(const MessageKey& key) {
    return insist([&] { return matches_.try_emplace(key).first; });
  }

  /// Raises an alarm here and, if that is news, passes it to this rank's parent and children.
  [[gnu::cold]] void spread(const Alarm& alarm) {
    if (!process_.alarms().raise(alarm) || process_.dry()) return;
    const auto tell = [&](int to) {
      transmit(to, peer_at(to), control({.kind = Header::Kind::alarm, .epoch = epoch_}));
    };
    const TreeNode tree(process_.rank(), process_.ranks());
    for (int k = 0; k < tree.children(); ++k) tell(tree.child(k));
    if (!tree.is_root()) tell(tree.parent());
  }

  void observe(bool sent, const MessageKey& key, std::size_t bytes) const {
    if (process_.observers().empty()) return;
    const int me = process_.rank();
    const std::uint64_t pair = mix(mix(0, sent ? me : key.peer), sent ? key.peer : me);
    const std::uint64_t id = mix(mix(pair, key.statement), key.index);
    process_.observers().for_each([&](Observer& each) { each.message(sent, key.peer, id, bytes); });
  }

  Allocation control(const Header& header, std::string_view rest = {}) {
    return make_message(process_.pool(), header, rest);
  }

  [[gnu::noinline]] void transmit(int to, Peer& peer, Allocation message) {
    if (silent_) return;
    Header& header = header_of(message);
    header.serial = ++peer.sent;
    if (header.epoch == epoch_) header.alarm = process_.alarms().earliest();
    ++balance_;
    transport_.send(to, std::move(message));
  }

  void account(Peer& peer, std::uint64_t charged, std::uint64_t credited) {
    const int before = peer.charged - peer.credited > credit_ ? 1 : 0;
    peer.charged = charged;
    peer.credited = credited;
    if (const int after = charged - credited > credit_ ? 1 : 0; after != before)
      congested_.fetch_add(after - before, std::memory_order_relaxed);
  }

  /// Whether this rank has passed the message's statement without asking for it.
  bool orphan(const MessageKey& key) const {
    return key.epoch < epoch_ ||
           (key.epoch == epoch_ && key.statement <= planned_.load(std::memory_order_acquire));
  }

  [[gnu::cold]] void drop_orphans() {
    for (auto at = matches_.begin(); at != matches_.end() && orphan(at->first);) {
      const auto match = at++;
      if (match->second.task == nullptr) complete(match);
    }
  }

  /// Whether it is whole, has no failures, and comes from the same program.
  static bool is_usual(const Allocation& message, std::uint64_t hash) {
    const Header& header = header_of(message);
    return header.hash == hash && message.size() == sizeof(Header) + header.payload;
  }

  void give_credit(int from, const Allocation& message) {
    Peer& peer = peer_at(from);
    peer.taken += charge(message);
    if (peer.taken - peer.reported <= credit_ / 4) return;
    peer.reported = peer.taken;
    transmit(from, peer, control({.kind = Header::Kind::credit, .payload = peer.taken}));
  }

  [[gnu::noinline]] void take_up(const MessageKey& key, Allocation&& message, Buffer& buffer) {
    give_credit(key.peer, message);
    buffer.offset = sizeof(Header);
    buffer.size = header_of(message).payload;
    buffer.memory = std::move(message);
    observe(false, key, buffer.size);
  }

  /// Gives an arrived message to its receive; drops it if nobody asked for it.
  [[gnu::noinline]] void complete(Matches::iterator found) {
    const MessageKey& key = found->first;
    Match& match = found->second;
    const Header& header = header_of(match.message);
    const bool whole = match.message.size() >= sizeof(Header) + header.payload;
    if (match.task == nullptr || header.hash != match.hash || !whole) {
      give_credit(key.peer, match.message);
      if (match.task == nullptr) return void(matches_.erase(found));
      if (header.hash != match.hash) return refuse(found, Alarm::Cause::diverged);
      return fail_receive(found, [&] {
        return text("out of memory: rank ", process_.rank(), " cannot receive ", header.payload,
                    " bytes from rank ", key.peer, " (in ", match.task->batch->name, ")");
      });
    }
    Buffer& buffer = *match.buffer;
    take_up(key, std::move(match.message), buffer);
    if (buffer.memory.size() > buffer.offset + buffer.size) {
      process_.failures().expect_poison();
      read_failures(buffer);
    }
    process_.scheduler().finish(*match.task, 0);
    matches_.erase(found);
  }

  /// The peer will never send what a receive waits for.
  [[gnu::cold]] void refuse(Matches::iterator found, Alarm::Cause cause) {
    const Alarm seen{found->first.statement, found->first.peer, cause};
    spread(seen);
    const Alarm known = process_.alarms().earliest();
    const Alarm& reason = known.cause == Alarm::Cause::diverged ? seen : known;
    fail_receive(found, [&] { return reason.describe(process_.rank()); });
  }

  [[gnu::cold]] void fail_receive(Matches::iterator found, FunctionRef<std::string()> why) {
    poison_all(*found->second.buffer, process_.failures().raise(found->first.statement, why));
    process_.scheduler().finish(*found->second.task, 0);
    matches_.erase(found);
  }

  /// A status must be short enough to arrive when memory is, so it may stop at an earlier
  /// statement.
  [[gnu::cold]] void send_status(int to, Peer& peer, std::uint64_t epoch) {
    std::uint64_t planned = epoch == epoch_ ? planned_.load(std::memory_order_acquire) : 0;
    const ByteWriter unsent = insist([&] {
      ByteWriter list;
      for (const auto& [key, unused] : unsent_) {
        if (key.peer != to) continue;
        if (list.bytes().size() >= Pool::vital_bytes / 2) {
          planned = std::min(planned, key.statement - 1);
          break;
        }
        list.number(key.statement).number(key.index);
      }
      return list;
    });
    transmit(to, peer,
             control({Header::Kind::status, leaving_ ? 1U : 0U, epoch, planned}, unsent.bytes()));
  }

  [[gnu::cold]] void apply_status(int from, Peer& peer) {
    const Allocation status = std::move(peer.status);
    const Header& header = header_of(status);
    peer.probed = false;
    --probes_;
    Matches coming;
    for (ByteReader unsent(payload_of(status), status.size() - sizeof(Header)); !unsent.done();) {
      const std::uint64_t statement = unsent.number();
      const MessageKey key{header.epoch, statement, from,
                           static_cast<std::uint32_t>(unsent.number())};
      insist([&] { coming[key]; });
    }
    for (auto at = matches_.begin(); at != matches_.end();) {
      const auto match = at++;
      const MessageKey& key = match->first;
      if (key.peer != from || key.epoch != header.epoch || key.statement > header.statement ||
          match->second.task == nullptr || coming.count(key) > 0) {
        continue;
      }
      refuse(match, header.index != 0 ? Alarm::Cause::left : Alarm::Cause::diverged);
    }
  }

  Process& process_;
  SharedTransport transport_;
  std::uint64_t credit_;
  std::atomic<std::uint64_t> planned_{0};
  std::atomic<std::uint64_t> bytes_sent_{0};
  std::atomic<std::uint64_t> notes_sent_{0};
  std::atomic<int> congested_{0};

  SpinLock mutex_;  ///< Guards the rest.
  std::uint64_t epoch_ = 0;
  Label awaited_{};  ///< What `take` is polling for, while there is a buffer for it.
  std::atomic<Buffer*> awaited_buffer_{nullptr};
  std::uint64_t sealed_at_ = never;
  Alarm early_alarm_;  ///< From a rank that is already in the next epoch.
  Matches matches_;
  Matches unsent_;
  Matches votes_;
  List<Note> notes_;
  SparseTable<Peer> peers_;
  int last_rank_ = -1;
  Peer* last_peer_ = nullptr;
  std::uint64_t balance_ = 0;
  int probes_ = 0;
  int voter_ = -1;  ///< Whose vote is awaited.
  bool leaving_ = false;
  bool silent_ = false;
};

}  // namespace hta::detail
