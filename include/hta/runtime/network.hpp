#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "hta/core/function_ref.hpp"
#include "hta/core/region.hpp"
#include "hta/runtime/alarm.hpp"
#include "hta/runtime/task.hpp"
#include "hta/runtime/thread_pool.hpp"
#include "hta/runtime/transport.hpp"

namespace hta::detail {

class Runtime;
class Statement;
class Store;

/// A box of one top-level tile that travels between this rank and `peer`.
struct Transfer {
  bool outgoing = false;
  int peer = 0;
  Store* store = nullptr;
  Point tile;
  Region box;
};

/// Where a received box lies: it is within `held`, which is dense and `offset` bytes into the
/// packet, whose part `part` it is.
struct Replica {
  PacketRef packet;
  std::size_t part = 0;
  index_t offset = 0;
  Region held;
};

/// The outcome of an agreement, the same on all ranks.
struct Verdict {
  Poison poison;
  /// The range of the levels from which the ranks came: the depth of the containment domain that
  /// they are ending, or `plain_wait`.
  int lowest = 0;
  int highest = 0;
  /// The first statement that a rank gave up for lack of memory.
  std::uint64_t abandoned = never;
};

inline constexpr int plain_wait = 1 << 30;

/// Everything that a runtime needs only when there are other ranks. It is abstract so that a
/// program which never names a transport does not compile any of it.
class Network {
 public:
  using Factory = std::unique_ptr<Network> (*)(Runtime&);

  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  /// From the program thread.
  virtual void poll() = 0;
  /// The program thread has been waiting for so long with nothing to do.
  virtual void stalled(double seconds) = 0;
  /// Has `report` told what this rank awaits, once in each stall that lasts so long.
  virtual void set_timeout(double seconds, std::function<void(const std::string&)> report) = 0;
  /// Whether some peer is so far behind that submission must wait.
  virtual bool congested() const = 0;
  /// This rank has made all its calls for the statements up to `statement`.
  virtual void planned(std::uint64_t statement) = 0;

  /// Two ranks match their packets by the order of these calls within a statement.
  virtual void send(Statement& statement, const PacketRef& packet, int to) = 0;
  virtual PacketRef receive(Statement& statement, int from, std::size_t expected) = 0;

  /// Both ends list the same boxes, in any order and any number of times, and then commit.
  virtual void list(const Transfer& transfer) = 0;
  virtual void commit(Statement& statement, bool keep_replicas) = 0;
  /// An incoming box of the last commit.
  virtual const Replica& find(const Transfer& transfer) const = 0;

  virtual void invalidate(const Store& store, const Region& written) = 0;
  virtual void forget(const Store& store) = 0;

  /// Raises an alarm on all ranks.
  virtual void announce(const Alarm& alarm) = 0;
  /// Collective: finishes all work of all ranks. `abandoned` is as in the verdict, for this rank.
  virtual Verdict agree(int level, std::uint64_t abandoned) = 0;
  /// Returns once every rank has called it.
  virtual void leave() = 0;

  virtual std::uint64_t messages_sent() const = 0;
  virtual std::uint64_t bytes_sent() const = 0;
};

/// What an executor consists of.
struct ExecutorParts {
  std::shared_ptr<ThreadPool> threads{};
  std::shared_ptr<Transport> transport{};
  Network::Factory connect = nullptr;
  bool dry = false;
};

}  // namespace hta::detail
