#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "hta/core/function_ref.hpp"
#include "hta/io/draft.hpp"
#include "hta/io/file.hpp"
#include "hta/io/hdf5_file.hpp"

namespace hta::detail {

/// Runs calls of HDF5, whose errors then name the file.
[[gnu::cold]] inline void with_file_name(const char* action, const std::string& path,
                                         FunctionRef<void()> calls) {
  try {
    calls();
  } catch (const Error& error) {
    fail("cannot ", action, ' ', path, ": ", error.what());
  }
}

/// The next version of a checkpoint, on rank 0. Until `commit`, the older file is only read.
class CheckpointDraft {
 public:
  /// Everything but the datasets' elements is in place afterwards, and their offsets are set.
  [[gnu::cold]] CheckpointDraft(const std::string& path, std::vector<Dataset>& datasets)
      : path_(path), draft_(remove_abandoned_drafts(path)), held_(draft_.path(), O_WRONLY) {
    // Where there are no locks, no draft is taken for abandoned either.
    held_.try_lock();
    index_t bytes = start(datasets);
    for (const Dataset& each : datasets) bytes += each.bytes() + room_for_records;
    reserve(bytes);
    with_file_name("write", path_, [&] { Hdf5File(draft_.path(), true).lay_out(datasets); });
  }

  const std::string& path() const { return draft_.path(); }

  [[gnu::cold]] void commit() {
    const std::filesystem::path folder = std::filesystem::absolute(draft_.path()).parent_path();
    draft_.commit();
    // Should this fail, a power cut may bring back the older checkpoint, which is whole too.
    ::fsync(Descriptor(folder, O_RDONLY).number);
  }

 private:
  static constexpr index_t room_for_records = index_t{1} << 16;

  struct Descriptor {
    Descriptor(const std::string& path, int flags)
        : number(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW)) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
      if (number >= 0) ::close(number);
    }

    /// The lock lasts as long as the descriptor, and no longer than the process.
    bool try_lock() const {
      struct flock whole {};
      whole.l_type = F_WRLCK;
      return ::fcntl(number, F_OFD_SETLK, &whole) == 0;
    }

    int number;
  };

  /// Each killed save leaves a draft as large as the checkpoint. One that is being written is
  /// locked, or still empty.
  static const std::string& remove_abandoned_drafts(const std::string& path) {
    const std::string target = written_file(path);
    for (int attempt = 0;; ++attempt) {
      const std::string name = text(target, '.', attempt, ".partial");
      const Descriptor draft(name, O_WRONLY);
      if (draft.number < 0) break;
      if (::lseek(draft.number, 0, SEEK_END) > 0 && draft.try_lock()) ::unlink(name.c_str());
    }
    return path;
  }

  /// HDF5 cannot close a file after a failed write, so a full disk must show before it opens one.
  void reserve(index_t bytes) const {
    if (::fallocate(held_.number, 0, 0, bytes) != 0 && errno != EOPNOTSUPP) {
      fail_on_file("write", path_);
    }
  }

  /// Begins with a copy of the older file if anything in it stays. Returns the bytes that takes.
  index_t start(const std::vector<Dataset>& datasets) const {
    if (std::error_code absent; std::filesystem::file_size(path_, absent) > 0 && !absent) {
      bool replaced = false;
      with_file_name("add to", path_,
                     [&] { replaced = Hdf5File(path_, false).holds_only(datasets); });
      if (!replaced) return copy_older();
    }
    reserve(room_for_records);
    with_file_name("write", path_, [&] { Hdf5File::create_empty(draft_.path()); });
    return room_for_records;
  }

  index_t copy_older() const {
    const File draft(draft_.path(), O_WRONLY, path_);
    const File older(path_, O_RDONLY, path_);
    const index_t size = older.size();
    std::vector<char> buffer(std::size_t{1} << 20);
    for (index_t at = 0; at < size; at += std::ssize(buffer)) {
      const index_t count = std::min(std::ssize(buffer), size - at);
      older.read(at, buffer.data(), count);
      draft.write(at, buffer.data(), count);
    }
    return size;
  }

  std::string path_;
  Draft draft_;
  Descriptor held_;
};

}  // namespace hta::detail
