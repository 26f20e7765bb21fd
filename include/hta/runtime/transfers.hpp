#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/network/connection.hpp"
#include "hta/runtime/array_state.hpp"
#include "hta/runtime/bindings.hpp"
#include "hta/runtime/statement.hpp"
#include "hta/runtime/stored_box.hpp"

namespace hta::detail {

/// Packs the boxes of a plan's transfers into few messages for each peer, leaving out what that
/// peer still has, and sends and receives the plan's buffers.
class PackedTransfers final : public Transfers {
 public:
  PackedTransfers(Runtime& runtime, Connection& connection)
      : runtime_(runtime), connection_(connection) {}

  void start(Statement& statement, Geometry* const* arrays) override {
    statement.epoch = connection_.epoch();
    statement.hash = runtime_.position().hash;
    if (!statement.plan->transfers.empty()) start_boxes(statement, arrays);
  }

  void send(Statement& statement, const BufferRef& buffer, int to) override {
    Task& task = runtime_.graph().create(statement, Task::Kind::send, send_priority,
                                         is_light_message(buffer->expected));
    task.job = -1;
    task.uses.push_back({task.kept.push_back(buffer).get(), Access::read});
    connection_.submit_send(task, to, buffer->expected);
  }

  void receive(Statement& statement, const BufferRef& buffer, int from) override {
    connection_.submit_receive(statement, buffer, from);
  }

  /// If packing throws, that failure is sent in the message's place.
  void run(const Statement& statement, Task& task) override {
    const Label label{{statement.epoch, statement.statement, task.peer, task.message},
                      statement.hash};
    try {
      if (task.job >= 0) return pack(statement, task, label);
      auto& source = static_cast<Buffer&>(*task.kept[0]);
      if (const Poison poison = source.poison) return connection_.send_failure(label, *poison);
      if (source.leaves && source.offset == sizeof(Header) &&
          source.memory.size() == source.offset + source.size)
        return connection_.send(label, std::move(source.memory));
      connection_.send(label, source.size, {}, [&](std::byte* payload) {
        if (source.size > 0) std::memcpy(payload, source.data(), source.size);
      });
    } catch (...) {
      Poison poison = runtime_.failures().raise_current(statement.name, statement.statement);
      keep_earliest(poison, runtime_.failures().inherited(task.uses.data(), task.uses.size()));
      connection_.send_failure(label, *poison);
    }
  }

 private:
  /// The boxes of one message, so far.
  struct Message {
    int first = -1;
    int last = -1;
    std::size_t boxes = 0;
    std::size_t bytes = 0;  ///< If all are dense.
    std::size_t fixed = 0;  ///< Up to the bytes of the first composite box.
    BufferRef buffer;
  };

  [[gnu::noinline]] void start_boxes(Statement& statement, Geometry* const* arrays) {
    const Plan& plan = *statement.plan;
    Replicas& replicas = connection_.replicas();
    statement.carried.resize(plan.transfers.size());
    // Boxes that need not travel take no other memory, so this list must count against the window.
    if (plan.transfers.size() > 16)
      runtime_.graph().charge(statement, plan.transfers.size() * sizeof(Statement::Carried));
    // An exception may have left some.
    messages_.clear();
    for (int k = 0; k < std::ssize(plan.transfers); ++k) {
      const Transfer& transfer = plan.transfers[k];
      // A message holds boxes of one stage, or those that pass boxes on could wait in a circle.
      if (k > 0 && transfer.stage != plan.transfers[k - 1].stage) submit_all(statement, arrays);
      const auto& array = static_cast<const ArrayState&>(*arrays[transfer.slot]);
      Message& message = messages_[route(transfer.outgoing, transfer.peer)];
      const Replica* known = plan.uses_replicas ? replicas.find(array.id(), transfer) : nullptr;
      if (known != nullptr) {
        if (!transfer.outgoing) find_in(*known, transfer, array, statement.carried[k]);
        continue;
      }
      const index_t size = plan.origins[k].bytes;
      const auto bytes = static_cast<std::size_t>(round_up(size, cache_line));
      if (message.bytes + bytes > runtime_.limits().message_bytes)
        submit(statement, message, arrays);
      if (!transfer.outgoing && !message.buffer) message.buffer = make_buffer();
      Statement::Carried& box = statement.carried[k];
      const auto start = static_cast<index_t>(message.fixed);
      (array.layout().composite ? box.head : box.offset) = start;
      box.bytes = size;
      box.stride = plan.origins[k].packed_stride;
      box.buffer = message.buffer.get();
      box.owner = message.buffer;
      box.part = message.boxes++;
      (message.last < 0 ? message.first : statement.carried[message.last].next) = k;
      message.last = k;
      message.bytes += bytes;
      message.fixed += array.layout().composite ? cache_line : bytes;
      if (plan.keeps_replicas) {
        replicas.insert({array.id(), transfer}, {box.owner, box.part, start, transfer.box}, size,
                        array.external());
      }
    }
    submit_all(statement, arrays);
  }

  void submit_all(Statement& statement, Geometry* const* arrays) {
    const std::size_t budget = runtime_.limits().replica_bytes / std::min(runtime_.ranks() - 1, 16);
    // Sends go first, since others are waiting for them.
    for (const bool outgoing : {true, false}) {
      for (const auto& [id, message] : messages_) {
        if (is_outgoing(id) != outgoing) continue;
        submit(statement, *message, arrays);
        if (statement.plan->keeps_replicas) connection_.replicas().evict(id, budget);
      }
    }
    messages_.clear();
  }

  static void find_in(const Replica& replica, const Transfer& transfer, const Geometry& array,
                      Statement::Carried& box) {
    box.buffer = replica.buffer.get();
    box.owner = replica.buffer;
    box.part = replica.part;
    (array.layout().composite ? box.head : box.offset) = replica.offset;
    box.bytes = replica.held.volume() * array.element();
    box.stride = dense_strides(replica.held.shape(), transfer.box.dims, array.layout().inner());
    for (int d = 0; d < transfer.box.dims; ++d) {
      box.offset +=
          (transfer.box.begin[d] - replica.held.begin[d]) * box.stride[d] * array.element();
    }
  }

  [[gnu::noinline]] void submit(Statement& statement, Message& message, Geometry* const* arrays) {
    if (message.boxes == 0) return;
    const Transfer& first = statement.plan->transfers[message.first];
    runtime_.graph().charge(statement, message.bytes);
    if (first.outgoing) {
      submit_send(statement, message);
    } else {
      const auto& array = static_cast<const ArrayState&>(*arrays[first.slot]);
      message.buffer->parts = List<Record>(message.boxes);
      message.buffer->expected = message.bytes;
      connection_.submit_receive(statement, message.buffer, first.peer, array.id(),
                                 &statement.plan->origins[message.first].tile, first.box.dims);
    }
    message = {};
  }

  void submit_send(Statement& statement, const Message& message) {
    Task& task = runtime_.graph().create(statement, Task::Kind::send, send_priority,
                                         is_light_message(message.bytes));
    task.job = message.first;
    for (int k = message.first; k >= 0; k = statement.carried[k].next) {
      if (const int source = statement.plan->transfers[k].source; source >= 0) {
        const Statement::Carried& box = statement.carried[source];
        task.uses.push_back({&box.owner->parts[box.part], Access::read});
        task.kept.push_back(box.owner);
      }
      const Entries records = statement.plan->origins[k].records;
      for (std::uint32_t r = records.first; r < records.end(); ++r) {
        const RecordUse& use = statement.plan->records[r];
        task.uses.push_back({&statement.blocks[use.slot]->records[use.record], Access::read});
      }
    }
    task.bytes = message.fixed;
    connection_.submit_send(task, statement.plan->transfers[message.first].peer, message.bytes);
  }

  void pack(const Statement& statement, const Task& task, const Label& label) {
    ByteWriter failures;
    std::size_t part = 0;
    std::size_t first = 0;
    for (int k = task.job; k >= 0 && runtime_.failures().any();
         k = statement.carried[k].next, ++part) {
      const bool passed_on = statement.plan->transfers[k].source >= 0;
      const std::size_t end = first + (passed_on ? 1 : statement.plan->origins[k].records.count);
      const Poison poison = runtime_.failures().inherited(&task.uses[first], end - first);
      if (poison) note_failure(failures, part, *poison);
      first = end;
    }
    std::size_t bytes = task.bytes;
    List<OutgoingBox> stored;
    const Plan& plan = *statement.plan;
    for (int k = task.job; k >= 0 && plan.composite; k = statement.carried[k].next) {
      if (const LeafStore* leaves = statement.blocks[plan.transfers[k].slot]->leaves.get()) {
        const std::uint32_t record = plan.records[plan.origins[k].records.first].record;
        stored.push_back({*leaves, record, plan.transfers[k], plan.origins[k]}).place(bytes);
      }
    }
    connection_.send(label, bytes, failures, [&](std::byte* payload) {
      const OutgoingBox* next = stored.data();
      for (int k = task.job; k >= 0; k = statement.carried[k].next) {
        const Statement::Carried& box = statement.carried[k];
        const Transfer& transfer = plan.transfers[k];
        const Block& block = *statement.blocks[transfer.slot];
        if (block.leaves) next++->write(payload, box.head, block.type.size);
        const Strided from = place_of(statement, k);
        if (from.data == nullptr) continue;
        copy_strided({payload + box.offset, box.stride}, from, transfer.box.shape(),
                     transfer.box.dims, block.type.size);
      }
    });
  }

  /// Of an outgoing box. It has no data if it is composite, or was lost.
  static Strided place_of(const Statement& statement, int k) {
    const Transfer& transfer = statement.plan->transfers[k];
    if (transfer.source >= 0) {
      const Statement::Carried& box = statement.carried[transfer.source];
      return {box.buffer->size > 0 ? box.buffer->data() + box.offset : nullptr, box.stride};
    }
    std::byte* data = statement.blocks[transfer.slot]->data;
    const Origin& origin = statement.plan->origins[k];
    return {data != nullptr ? data + origin.offset : nullptr, origin.stride};
  }

  Runtime& runtime_;
  Connection& connection_;
  SparseTable<Message> messages_;  ///< By route.
};

HTA_ENTRY void connect_ranks(Runtime& runtime) {
  auto* connection = new Connection(runtime);
  runtime.set_network(connection);
  runtime.set_transfers(new PackedTransfers(runtime, *connection));
}

}  // namespace hta::detail
