#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/core/index.hpp"

namespace hta::detail {

[[noreturn]] inline void fail_on_file(std::string_view action, const std::string& name,
                                      int code = errno) {
  fail("cannot ", action, ' ', name, ": ", std::generic_category().message(code));
}

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

/// A pipe or a device cannot be replaced, so it is written directly.
inline bool is_stream(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_other(path, absent);
}

/// A regular file that any number of threads and ranks read or write at their own offsets.
class File {
 public:
  /// `flags` are those of open(2); `name` is what messages call the file.
  File(const std::string& path, int flags, std::string name)
      : name_(std::move(name)), descriptor_(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail_on_file("open", name_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { ::close(descriptor_); }

  index_t size() const {
    struct stat status {};
    if (::fstat(descriptor_, &status) != 0) fail_on_file("read", name_);
    if (!S_ISREG(status.st_mode)) fail("cannot read ", name_, ": not a regular file");
    return status.st_size;
  }

  void resize(index_t bytes) const {
    if (::ftruncate(descriptor_, bytes) != 0) fail_on_file("write", name_);
  }

  void read(index_t offset, char* data, index_t bytes) const {
    transfer("read", ::pread, offset, data, bytes);
  }

  void write(index_t offset, const char* data, index_t bytes) const {
    transfer("write", ::pwrite, offset, data, bytes);
  }

  /// A network file system may tell of a full disk only now.
  void flush() const {
    if (::fsync(descriptor_) != 0) fail_on_file("write", name_);
  }

 private:
  template <class Call, class Byte>
  void transfer(std::string_view action, Call call, index_t offset, Byte* data,
                index_t bytes) const {
    for (index_t done = 0; done < bytes;) {
      const index_t moved = call(descriptor_, data + done, bytes - done, offset + done);
      if (moved < 0 && errno == EINTR) continue;
      if (moved < 0) fail_on_file(action, name_);
      if (moved == 0) fail("cannot ", action, ' ', name_, ": it ends at byte ", offset + done);
      done += moved;
    }
  }

  std::string name_;
  int descriptor_;
};

/// An empty file beside `name` that takes its place on `commit` and is otherwise removed, so an
/// older file stays whole. That file's permissions are kept, and so is a symbolic link to it.
class Draft {
 public:
  explicit Draft(std::string name) : name_(std::move(name)), target_(name_) {
    struct stat older {};
    const bool replaces = ::stat(name_.c_str(), &older) == 0;
    if (replaces) {
      if (!S_ISREG(older.st_mode)) fail("cannot write ", name_, ": not a regular file");
      if (::access(name_.c_str(), W_OK) != 0) fail_on_file("write", name_);
      std::error_code error;
      target_ = std::filesystem::canonical(name_, error);
      if (error) fail_on_file("write", name_, error.value());
    }
    int descriptor = -1;
    for (int attempt = 0; descriptor < 0; ++attempt) {
      path_ = text(target_, '.', attempt, ".partial");
      descriptor = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (descriptor < 0 && errno != EEXIST) fail_on_file("write", name_);
    }
    // Some file systems have no permissions to keep.
    if (replaces) ::fchmod(descriptor, older.st_mode & 0777);
    ::close(descriptor);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!path_.empty()) ::unlink(path_.c_str());
  }

  const std::string& path() const { return path_; }

  void commit() {
    if (std::rename(path_.c_str(), target_.c_str()) != 0) fail_on_file("write", name_);
    path_.clear();
  }

 private:
  std::string name_;
  std::string target_;
  std::string path_;
};

}  // namespace hta::detail
