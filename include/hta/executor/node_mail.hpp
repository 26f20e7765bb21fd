#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>

#include "hta/core/insist.hpp"
#include "hta/core/list.hpp"
#include "hta/executor/mpi.hpp"
#include "hta/network/mailbox.hpp"

namespace hta::detail {

/// A mailbox for each of a communicator's ranks on this node, in memory that they share. A short
/// message takes a third of the time there that it takes through an MPI that is open to threads.
/// It is no MPI window, because freeing one waits for all ranks.
class NodeMail {
 public:
  NodeMail() = default;
  NodeMail(const NodeMail&) = delete;
  NodeMail& operator=(const NodeMail&) = delete;
  ~NodeMail() { close(); }

  /// Collective. A node on which some rank cannot map the file has no mailboxes.
  [[gnu::cold]] void open(MPI_Comm comm) {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int rank = 0;
    int count = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(node, &count);
    insist([&] { ranks_.resize(count); });
    MPI_Allgather(&rank, 1, MPI_INT, ranks_.data(), 1, MPI_INT, node);
    if (count > 1) share_file(node, rank == ranks_[0]);
    MPI_Comm_free(&node);
  }

  /// How many ranks have a mailbox.
  int ranks() const { return boxes_ != nullptr ? static_cast<int>(ranks_.size()) : 0; }

  /// Null if that rank has none.
  Mailbox* box_of(int rank) const {
    const int* found = std::lower_bound(ranks_.begin(), ranks_.end(), rank);
    const bool here = boxes_ != nullptr && found != ranks_.end() && *found == rank;
    return here ? boxes_ + (found - ranks_.begin()) : nullptr;
  }

 private:
  std::size_t bytes() const { return ranks_.size() * sizeof(Mailbox); }

  [[gnu::cold]] void share_file(MPI_Comm node, bool leads) {
    char name[] = "/dev/shm/hta-XXXXXX";
    int file = leads ? mkostemp(name, O_CLOEXEC) : -1;
    // Taking the pages now turns a full file system into an error here, and not a signal later.
    int usable = file >= 0 && posix_fallocate(file, 0, static_cast<off_t>(bytes())) == 0 ? 1 : 0;
    MPI_Bcast(&usable, 1, MPI_INT, 0, node);
    MPI_Bcast(name, sizeof(name), MPI_CHAR, 0, node);
    if (!leads && usable != 0) file = ::open(name, O_RDWR | O_CLOEXEC);
    void* memory = usable != 0 && file >= 0
                       ? mmap(nullptr, bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    if (memory != MAP_FAILED) boxes_ = static_cast<Mailbox*>(memory);
    usable = boxes_ != nullptr ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &usable, 1, MPI_INT, MPI_MIN, node);
    if (file >= 0 && leads) unlink(name);
    if (file >= 0) ::close(file);
    if (usable == 0) close();
  }

  void close() {
    if (boxes_ != nullptr) munmap(boxes_, bytes());
    boxes_ = nullptr;
  }

  List<int> ranks_;  ///< In increasing order.
  Mailbox* boxes_ = nullptr;
};

}  // namespace hta::detail
