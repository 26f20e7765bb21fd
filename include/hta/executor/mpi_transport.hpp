#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <list>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/core/insist.hpp"
#include "hta/core/spin_lock.hpp"
#include "hta/executor/mpi.hpp"
#include "hta/executor/node_mail.hpp"
#include "hta/network/transport.hpp"

namespace hta::detail {

inline bool mpi_finished() {
  int finished = 0;
  MPI_Finalized(&finished);
  return finished != 0;
}

/// Uses two fixed tags on its own duplicate of the communicator. A few receives from any rank are
/// always posted. A short message goes straight into one; a long one sends its length there, and
/// follows in chunks. So nothing is probed for, and MPI never matches among many pending receives.
/// Within a node, a short message goes to its receiver's mailbox instead, if that has room.
class MpiTransport final : public Transport, public std::enable_shared_from_this<MpiTransport> {
 public:
  MpiTransport(MPI_Comm comm, const MpiTuning& tuning)
      : tuning_(tuning),
        short_bytes_(std::min(most_short_bytes, tuning.chunk_bytes)),
        slots_(slot_count * most_short_bytes) {
    sink_.reserve(tuning.chunk_bytes);
    MPI_Comm_dup(comm, &comm_);
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &ranks_);
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    any_thread_ = level == MPI_THREAD_MULTIPLE;
    if (tuning.mailboxes && ranks_ > 1) mail_.open(comm_);
    mailbox_ = mail_.box_of(rank_);
  }

  ~MpiTransport() override {
    close_ = nullptr;
    // An executor that no context has used may outlive MPI, which has then freed the communicator.
    if (mpi_finished()) return;
    const std::lock_guard guard(turn);
    if (keyval_ != MPI_KEYVAL_INVALID) {
      MPI_Comm_delete_attr(MPI_COMM_SELF, keyval_);
      MPI_Comm_free_keyval(&keyval_);
    }
    cancel_receives();
    MPI_Comm_free(&comm_);
  }

  /// A new context asks this first.
  int rank() const override {
    if (mpi_finished()) fail("MPI has been finalised since this executor was made");
    return rank_;
  }
  int ranks() const override { return ranks_; }
  bool any_thread() const override { return any_thread_; }
  bool idle() const override { return sends_ == 0; }

  /// `MPI_Finalize` deletes the attributes of `MPI_COMM_SELF` first, while MPI still works.
  void on_shutdown(void (*close)(void*), void* context) override {
    close_ = close;
    context_ = context;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, &finalizing, &keyval_, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval_, this);
  }

  void send(int to, Message message) override {
    if (Mailbox* box = mail_.box_of(to)) {
      if (message.size() <= Mailbox::most_bytes && box->put(rank_, message.data(), message.size()))
        return;
      box->add_detour();
    }
    const std::lock_guard guard(turn);
    ++sends_;
    *new_transit(waiting_) = {std::move(message), to, true};
    admit();
  }

  void poll(Inbox& inbox) override {
    for (int taken = 0; mailbox_ != nullptr && taken < 256; ++taken) {
      const Mailbox::Envelope next = mailbox_->next();
      if (next.size == 0) break;
      Message message = inbox.allocate(next.size);
      mailbox_->take(message.data());
      inbox.deliver(next.from, std::move(message));
    }
    // The host's own requests advance only while someone calls MPI.
    if (mail_.ranks() < ranks_ || mailbox_->detours() != taken_ || !requests_.empty() ||
        ++polls_ % 128 == 0) {
      poll_mpi(inbox);
    }
  }

 private:
  enum Tag { short_tag, chunk_tag };

  static constexpr std::size_t slot_count = 8;
  /// MPIs send this much without asking the receiver first, so no slot stays half filled.
  static constexpr std::size_t most_short_bytes = 3968;

  /// `MPI_Testsome` walks all requests. Peers always receive, so a cap cannot deadlock.
  static constexpr std::size_t max_sends = 128;

  using Length = std::uint64_t;

  struct Transit {
    Message message;
    int peer = 0;
    bool outgoing = false;
    int requests = 0;
    Length length = 0;
  };

  using Handle = std::list<Transit>::iterator;

  [[gnu::noinline]] void poll_mpi(Inbox& inbox) {
    const std::lock_guard guard(turn);
    receives_open_ ? repost() : open_receives();
    for (int taken = 0; taken < 32 && take_arrival(inbox);) ++taken;
    if (requests_.empty()) return;
    int count = 0;
    insist([&] { done_.resize(requests_.size()); });
    MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, done_.data(),
                 MPI_STATUSES_IGNORE);
    if (count <= 0) return;
    std::size_t kept = 0;
    for (std::size_t k = 0; k < requests_.size(); ++k) {
      if (requests_[k] == MPI_REQUEST_NULL) {
        finish(owners_[k], inbox);
      } else {
        requests_[kept] = requests_[k];
        owners_[kept++] = owners_[k];
      }
    }
    requests_.resize(kept);
    owners_.resize(kept);
    admit();
  }

  static int finalizing(MPI_Comm /*comm*/, int /*keyval*/, void* attribute, void* /*extra*/) {
    auto* self = static_cast<MpiTransport*>(attribute);
    if (self->close_ != nullptr) {
      self->keyval_ = MPI_KEYVAL_INVALID;
      // Closing destroys the transport, unless an executor still shares it.
      const std::shared_ptr<MpiTransport> kept = self->shared_from_this();
      self->close_(self->context_);
      const std::lock_guard guard(turn);
      self->cancel_receives();
    }
    return MPI_SUCCESS;
  }

  std::byte* slot(std::size_t number) { return &slots_[number % slot_count * most_short_bytes]; }

  [[gnu::cold]] void open_receives() {
    for (std::size_t k = 0; k < slot_count; ++k) {
      MPI_Recv_init(slot(k), static_cast<int>(short_bytes_), MPI_BYTE, MPI_ANY_SOURCE, short_tag,
                    comm_, &receives_[k]);
    }
    receives_open_ = true;
    repost();
  }

  void repost() {
    for (; posted_ < taken_ + slot_count; ++posted_) MPI_Start(&receives_[posted_ % slot_count]);
  }

  [[gnu::cold]] void cancel_receives() {
    if (!receives_open_) return;
    for (; posted_ > taken_; --posted_) {
      MPI_Cancel(&receives_[(posted_ - 1) % slot_count]);
      MPI_Wait(&receives_[(posted_ - 1) % slot_count], MPI_STATUS_IGNORE);
    }
    for (MPI_Request& request : receives_) MPI_Request_free(&request);
    receives_open_ = false;
  }

  Handle new_transit(std::list<Transit>& list) {
    if (spare_.empty()) insist([&] { spare_.emplace_back(); });
    list.splice(list.end(), spare_, spare_.begin());
    return std::prev(list.end());
  }

  MPI_Request* new_request(Handle transit) {
    insist([&] {
      reserve_one(owners_);
      reserve_one(requests_);
    });
    ++transit->requests;
    owners_.push_back(transit);
    return &requests_.push_back(MPI_Request{MPI_REQUEST_NULL});
  }

  template <class Start>
  void for_each_chunk(const Message& message, Start start) const {
    for (std::size_t at = 0; at < message.size(); at += tuning_.chunk_bytes) {
      start(message.data() + at,
            static_cast<int>(std::min(tuning_.chunk_bytes, message.size() - at)));
    }
  }

  void admit() {
    const auto start = tuning_.synchronous ? &MPI_Issend : &MPI_Isend;
    while (!waiting_.empty() && sends_ - waiting_.size() < max_sends) {
      const auto transit = waiting_.begin();
      transits_.splice(transits_.end(), waiting_, transit);
      transit->length = transit->message.size();
      const bool whole = transit->length <= short_bytes_ && transit->length != sizeof(Length);
      if (!whole) {
        start(&transit->length, sizeof(Length), MPI_BYTE, transit->peer, short_tag, comm_,
              new_request(transit));
      }
      for_each_chunk(transit->message, [&](const std::byte* data, int count) {
        start(data, count, MPI_BYTE, transit->peer, whole ? short_tag : chunk_tag, comm_,
              new_request(transit));
      });
    }
  }

  /// A rank's lengths come in the order of its chunks.
  bool take_arrival(Inbox& inbox) {
    if (taken_ == posted_) repost();
    int found = 0;
    MPI_Status status;
    MPI_Test(&receives_[taken_ % slot_count], &found, &status);
    if (found == 0) return false;
    const std::byte* data = slot(taken_++);
    const int from = status.MPI_SOURCE;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    if (count == sizeof(Length)) {
      Length length = 0;
      std::memcpy(&length, data, sizeof(length));
      receive_chunks(inbox, from, length);
    } else {
      Message message = inbox.allocate(count);
      std::memcpy(message.data(), data, count);
      inbox.deliver(from, std::move(message));
    }
    return true;
  }

  void receive_chunks(Inbox& inbox, int from, Length length) {
    Message message;
    try {
      message = inbox.allocate(length);
    } catch (const std::bad_alloc&) {
      return inbox.deliver(from, take_head(inbox, from, length));
    }
    const auto transit = new_transit(transits_);
    *transit = {std::move(message), from};
    for_each_chunk(transit->message, [&](std::byte* data, int size) {
      MPI_Irecv(data, size, MPI_BYTE, from, chunk_tag, comm_, new_request(transit));
    });
  }

  /// Receives a message for which there is no memory, and keeps only its head. The sender has
  /// started all its chunks, so this ends as soon as that rank calls MPI.
  [[gnu::cold]] Message take_head(Inbox& inbox, int from, Length length) {
    Message head = inbox.allocate(head_bytes);
    const auto size = static_cast<int>(tuning_.chunk_bytes);
    for (Length at = 0; at < length; at += tuning_.chunk_bytes) {
      MPI_Recv(sink_.data(), size, MPI_BYTE, from, chunk_tag, comm_, MPI_STATUS_IGNORE);
      if (at == 0) std::memcpy(head.data(), sink_.data(), head_bytes);
    }
    return head;
  }

  void finish(Handle transit, Inbox& inbox) {
    if (--transit->requests > 0) return;
    if (transit->outgoing) {
      --sends_;
    } else {
      inbox.deliver(transit->peer, std::move(transit->message));
    }
    transit->message = {};
    spare_.splice(spare_.begin(), transits_, transit);
    if (spare_.size() > max_sends) spare_.pop_back();
  }

  /// Contexts take turns in MPI, because MPICH drops its own locks on entering `MPI_Finalize`,
  /// before the contexts that are still open have closed.
  static inline SpinLock turn;

  MpiTuning tuning_;
  NodeMail mail_;
  Mailbox* mailbox_ = nullptr;  ///< This rank's.
  unsigned polls_ = 0;
  std::size_t short_bytes_;
  List<std::byte> slots_;
  MPI_Request receives_[slot_count]{};
  bool receives_open_ = false;
  std::size_t posted_ = 0;  ///< Receives so far. They are matched in that order,
  std::size_t taken_ = 0;   ///< and taken in it.
  List<std::byte> sink_;    ///< Address space for one chunk, untouched until needed.
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 1;
  bool any_thread_ = false;
  int keyval_ = MPI_KEYVAL_INVALID;
  void (*close_)(void*) = nullptr;
  void* context_ = nullptr;
  std::size_t sends_ = 0;  ///< Unfinished, those in `waiting_` included.
  std::list<Transit> waiting_;
  std::list<Transit> transits_;
  std::list<Transit> spare_;
  List<MPI_Request> requests_;
  List<Handle> owners_;
  List<int> done_;
};

}  // namespace hta::detail
