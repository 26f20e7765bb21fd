#pragma once

#include <cstdio>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "hta/runtime/agreement.hpp"
#include "hta/runtime/mailbox.hpp"
#include "hta/runtime/network.hpp"
#include "hta/runtime/progress.hpp"
#include "hta/runtime/replicas.hpp"
#include "hta/runtime/statement.hpp"

namespace hta::detail {

/// The network: turns a statement's packets and boxes into numbered messages and their tasks.
class Courier final : public Network {
 public:
  [[gnu::cold]] explicit Courier(Runtime& runtime) : runtime_(runtime), mailbox_(runtime) {
    if (!runtime.transport().any_thread()) return;
    runtime.scheduler().poll_with(&mailbox_);
    try {
      progress_.emplace(runtime, mailbox_);
    } catch (const std::exception&) {
      // The other ranks have their contexts, so this one must exist to tell them.
      runtime.failures().raise(0, [&] {
        return text("out of memory: rank ", runtime.rank(), " cannot start a thread");
      });
    }
  }

  static std::unique_ptr<Network> connect(Runtime& runtime) {
    return std::make_unique<Courier>(runtime);
  }

  void poll() override {
    if (runtime_.limits().jitter_seconds > 0) dawdle(runtime_.limits().jitter_seconds);
    mailbox_.poll();
  }

  bool congested() const override { return mailbox_.congested(); }
  std::uint64_t messages_sent() const override { return messages_sent_; }
  std::uint64_t bytes_sent() const override { return mailbox_.bytes_sent() + bytes_pretended_; }

  void stalled(double seconds) override {
    mailbox_.probe();
    const bool reported = stall_seconds_ >= timeout_ && seconds > stall_seconds_;
    stall_seconds_ = seconds;
    if (reported || seconds < timeout_) return;
    const std::string line = insist([&] {
      return text("rank ", runtime_.rank(), " has waited ", static_cast<index_t>(seconds * 1000),
                  " ms for ", mailbox_.awaited());
    });
    report_ ? report_(line) : void(std::fprintf(stderr, "hta: %s\n", line.c_str()));
  }

  void set_timeout(double seconds, std::function<void(const std::string&)> report) override {
    timeout_ = seconds;
    report_ = std::move(report);
  }

  void planned(std::uint64_t statement) override {
    mailbox_.planned(statement);
    indices_.clear();
    if (committed_) listed_.clear();
    committed_ = false;
  }

  void send(Statement& statement, const PacketRef& packet, int to) override {
    TaskBuilder task(runtime_, statement.batch(), Task::Kind::send, send_priority);
    task.read(packet);
    submit_send(task, to, packet->expected,
                [this, source = packet.get()](Frame& frame, const Label& label) {
                  if (const Poison poison = source->cell.poison)
                    return send_failure(label, *poison);
                  dispatch(frame, label, source->size, {}, [&](std::byte* payload) {
                    if (source->size > 0) std::memcpy(payload, source->data(), source->size);
                  });
                });
  }

  PacketRef receive(Statement& statement, int from, std::size_t expected) override {
    PacketRef packet = make_packet(expected);
    expect(statement, packet, from);
    return packet;
  }

  void list(const Transfer& transfer) override {
    if (std::exchange(committed_, false)) listed_.clear();
    listed_.try_emplace(TransferKey::of(transfer), Listed{transfer, {}});
  }

  void commit(Statement& statement, bool keep_replicas) override {
    if (std::exchange(committed_, true)) listed_.clear();
    std::map<int, Parcel> parcels;
    for (auto& [key, listed] : listed_) {
      const Transfer& transfer = listed.transfer;
      Parcel& parcel = parcels[route(transfer.outgoing, transfer.peer)];
      if (const Replica* known = replicas_.find(key)) {
        listed.replica = *known;
        continue;
      }
      const auto bytes = static_cast<std::size_t>(
          round_up(transfer.box.volume() * transfer.store->type().size, Pool::alignment));
      if (parcel.bytes + bytes > runtime_.limits().message_bytes) ship(statement, parcel);
      if (!transfer.outgoing && !parcel.packet) parcel.packet = make_packet();
      listed.replica = {parcel.packet, parcel.boxes.size(), static_cast<index_t>(parcel.bytes),
                        transfer.box};
      parcel.boxes.push_back(&listed);
      parcel.bytes += bytes;
      if (keep_replicas) replicas_.insert(transfer, listed.replica);
    }
    const std::size_t budget = runtime_.limits().replica_bytes / std::min(runtime_.ranks() - 1, 16);
    for (auto& [id, parcel] : parcels) {
      ship(statement, parcel);
      replicas_.evict(id % 2 == 1, id / 2, budget);
    }
  }

  const Replica& find(const Transfer& transfer) const override {
    return listed_.at(TransferKey::of(transfer)).replica;
  }

  void invalidate(const Store& store, const Region& written) override {
    replicas_.invalidate(store, written);
  }

  void forget(const Store& store) override { replicas_.forget(store); }

  [[gnu::cold]] void announce(const Alarm& alarm) override { mailbox_.announce(alarm); }

  [[gnu::cold]] Verdict agree(int level, std::uint64_t abandoned) override {
    listed_.clear();
    if (runtime_.dry()) {
      replicas_.drop(false);
      return {};
    }
    const Vote vote = hold_vote(runtime_, mailbox_, level, abandoned);
    const Poison poison = vote.verdict();
    replicas_.drop(poison != nullptr);
    return {poison, static_cast<int>(vote.lowest), static_cast<int>(vote.highest), vote.abandoned};
  }

  /// A leaver keeps voting, and answering probes, until all leave and no message is under way.
  [[gnu::cold]] void leave() override {
    if (runtime_.dry()) return runtime_.drain();
    while (hold_vote(runtime_, mailbox_, Vote::leaving).stayers > 0) continue;
    mailbox_.fall_silent();
    while (hold_vote(runtime_, mailbox_, Vote::leaving).in_flight != 0) continue;
    progress_.reset();
  }

 private:
  struct Listed {
    Transfer transfer;
    Replica replica;
  };

  /// The boxes of one message.
  struct Parcel {
    std::vector<const Listed*> boxes;
    std::size_t bytes = 0;
    PacketRef packet;
  };

  struct Label {
    MessageKey key;
    std::uint64_t hash;
  };

  /// A box to pack; its cells are the task's uses up to `uses_end`.
  struct Cargo {
    Strided from;
    Point shape;
    int rank;
    int inner;
    index_t element;
    index_t offset;
    std::size_t uses_end;
  };

  /// Ranks on one machine share the clock, and so agree on whose turn it is.
  [[gnu::cold]] void dawdle(double period) const {
    using Seconds = std::chrono::duration<double>;
    const double turns =
        Seconds(std::chrono::steady_clock::now().time_since_epoch()).count() / period;
    const auto turn = static_cast<std::uint64_t>(turns);
    if (static_cast<int>(mix(mix(0, turn), 0) % runtime_.ranks()) != runtime_.rank()) return;
    std::this_thread::sleep_for(Seconds((static_cast<double>(turn) + 0.5 - turns) * period));
  }

  static int route(bool outgoing, int peer) { return 2 * peer + (outgoing ? 1 : 0); }

  MessageKey next_key(bool outgoing, int peer) {
    return {mailbox_.epoch(), runtime_.position().statement, peer,
            indices_[route(outgoing, peer)]++};
  }

  /// `body(frame, label)` sends one message. If it throws, that failure is sent in its place.
  template <class Body>
  void submit_send(TaskBuilder& task, int to, std::size_t expected, Body body) {
    const Label label{next_key(true, to), runtime_.position().hash};
    runtime_.dry() ? void(bytes_pretended_ += expected) : mailbox_.promise(label.key);
    try {
      task.submit([this, label, body = std::move(body)](Frame& frame) {
        try {
          body(frame, label);
        } catch (...) {
          const Task& failed = frame.task();
          Poison poison = runtime_.failures().raise_current(*failed.batch);
          keep_earliest(poison,
                        runtime_.failures().inherited(failed.uses.data(), failed.uses.size()));
          send_failure(label, *poison);
        }
      });
    } catch (...) {
      mailbox_.retract(label.key);
      throw;
    }
    ++messages_sent_;
  }

  void expect(Statement& statement, const PacketRef& packet, int from,
              const Transfer* first = nullptr) {
    TaskBuilder builder(runtime_, statement.batch(), Task::Kind::receive, 0);
    builder.write(packet);
    for (Cell& part : packet->parts) builder.use(part, Access::overwrite);
    const MessageKey key = next_key(false, from);
    runtime_.graph().submit(builder.task());
    if (runtime_.dry()) {
      packet->buffer = runtime_.pool().pretend(packet->expected);
      return runtime_.scheduler().finish(builder.task(), 0);
    }
    Mailbox::Receive receive{&builder.task(), packet.get(), runtime_.position().hash};
    if (first != nullptr) {
      receive.array = first->store->id();
      receive.tile = {first->box.rank, first->tile};
    }
    mailbox_.expect(key, receive);
  }

  void ship(Statement& statement, Parcel& parcel) {
    if (parcel.boxes.empty()) return;
    const Transfer& first = parcel.boxes[0]->transfer;
    statement.charge(parcel.bytes);
    if (first.outgoing) {
      send_boxes(statement, parcel, first.peer);
    } else {
      parcel.packet->parts = std::vector<Cell>(parcel.boxes.size());
      parcel.packet->expected = parcel.bytes;
      expect(statement, parcel.packet, first.peer, &first);
    }
    parcel = {};
  }

  void send_boxes(Statement& statement, const Parcel& parcel, int to) {
    TaskBuilder task(runtime_, statement.batch(), Task::Kind::send, send_priority);
    std::vector<Cargo> cargo;
    cargo.reserve(parcel.boxes.size());
    for (const Listed* listed : parcel.boxes) {
      const Store& store = *listed->transfer.store;
      const LocalTile& tile = *store.find(listed->transfer.tile);
      const Region& box = listed->transfer.box;
      task.use(store, tile, box, Access::read);
      cargo.push_back({{store.address(tile, box.begin), tile.stride},
                       box.shape(),
                       box.rank,
                       store.layout().inner(),
                       store.type().size,
                       listed->replica.offset,
                       task.task().uses.size()});
    }
    submit_send(task, to, parcel.bytes,
                [this, bytes = parcel.bytes, cargo = std::move(cargo)](
                    Frame& frame, const Label& label) { pack(frame, label, bytes, cargo); });
  }

  void pack(Frame& frame, const Label& label, std::size_t bytes, const std::vector<Cargo>& cargo) {
    ByteWriter failures;
    if (runtime_.failures().any()) {
      for (std::size_t k = 0, first = 0; k < cargo.size(); first = cargo[k++].uses_end) {
        const Poison poison =
            runtime_.failures().inherited(&frame.task().uses[first], cargo[k].uses_end - first);
        if (poison) note_failure(failures, k, *poison);
      }
    }
    dispatch(frame, label, bytes, failures, [&](std::byte* payload) {
      for (const Cargo& box : cargo) {
        if (box.from.data == nullptr) continue;
        copy_strided({payload + box.offset, dense_strides(box.shape, box.rank, box.inner)},
                     box.from, box.shape, box.rank, box.element);
      }
    });
  }

  static Header header_for(const Label& label) {
    return {Header::Kind::data, label.key.index, label.key.epoch, label.key.statement, label.hash};
  }

  [[gnu::cold]] void send_failure(const Label& label, const Failure& failure) {
    const ByteWriter note = insist([&] {
      ByteWriter out;
      note_failure(out, whole_packet, failure);
      return out;
    });
    mailbox_.send(label.key, make_message(runtime_.pool(), header_for(label), note.bytes()));
  }

  void dispatch(Frame& frame, const Label& label, std::size_t bytes, const ByteWriter& failures,
                FunctionRef<void(std::byte*)> fill) {
    Buffer message = frame.pool().allocate(sizeof(Header) + bytes + failures.bytes().size());
    Header header = header_for(label);
    header.payload = bytes;
    new (message.data()) Header(header);
    fill(payload_of(message));
    std::memcpy(payload_of(message) + bytes, failures.bytes().data(), failures.bytes().size());
    mailbox_.send(label.key, std::move(message));
  }

  Runtime& runtime_;
  Mailbox mailbox_;
  Replicas replicas_;
  std::map<TransferKey, Listed> listed_;
  bool committed_ = false;
  std::map<int, std::uint32_t> indices_;  ///< Messages so far in this statement, by route.
  std::uint64_t messages_sent_ = 0;
  std::uint64_t bytes_pretended_ = 0;
  double timeout_ = std::numeric_limits<double>::infinity();
  double stall_seconds_ = 0;
  std::function<void(const std::string&)> report_;
  std::optional<ProgressThread> progress_;
};

}  // namespace hta::detail
