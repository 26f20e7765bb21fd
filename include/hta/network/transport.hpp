#pragma once

#include <cstddef>
#include <optional>

#include "hta/storage/pool.hpp"

namespace hta {

/// Moves bytes between the ranks of a context. Every message arrives once and whole, in any
/// order. Only `wait` blocks, and the context never calls two of them at the same time.
class Transport {
 public:
  /// Move-only bytes with `data()` and `size()`; never empty. Destroying one frees it.
  using Message = detail::Allocation;

  static constexpr std::size_t head_bytes = 64;

  /// Where `poll` puts what has arrived.
  class Inbox {
   public:
    /// For a long message it may throw `std::bad_alloc`. Then deliver only the first `head_bytes`
    /// of that message, and whatever needs the rest fails on all ranks.
    virtual Message allocate(std::size_t bytes) = 0;
    /// `message` came from `allocate`.
    virtual void deliver(int from, Message message) = 0;

   protected:
    ~Inbox() = default;
  };

  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int ranks() const = 0;

  /// Starts sending to another rank, and keeps `message` for as long as that takes.
  virtual void send(int to, Message message) = 0;

  /// Advances all transfers.
  virtual void poll(Inbox& inbox) = 0;

  /// Whether every send has finished here, so that none needs another `poll`.
  virtual bool idle() const = 0;

  /// The rank has nothing to do. Blocks until `poll` may find something, or for about `seconds`,
  /// and returns how many it waited. If it returns nothing, it is not asked again, and the rank
  /// polls and sleeps by turns.
  virtual std::optional<double> wait(double /*seconds*/) { return std::nullopt; }

  /// Whether threads other than the program's may make the calls.
  virtual bool any_thread() const { return true; }

  /// A transport that can be shut down from outside, as MPI can, calls `close(context)` first.
  /// The call destroys the transport unless someone else shares it.
  virtual void on_shutdown(void (* /*close*/)(void*), void* /*context*/) {}
};

}  // namespace hta
