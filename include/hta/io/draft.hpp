#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/io/file.hpp"

// How every writer replaces a file.

namespace hta::detail {

/// A pipe or a device cannot be replaced, so it is written directly.
inline bool is_stream(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_other(path, absent);
}

/// The file that writing to `name` replaces or makes: the end of any symbolic links.
[[gnu::cold]] inline std::string written_file(const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path path = fs::canonical(name, error);
  if (!error) return path;
  for (path = name;; path = path.parent_path() / fs::read_symlink(path, error)) {
    // This refuses a loop of links too.
    if (fs::status(path, error).type() != fs::file_type::not_found) {
      fail_on_file("write", name, error ? error.value() : ENOENT);
    }
    if (!fs::is_symlink(path, error)) return path;
  }
}

/// An empty file beside `name` that takes its place on `commit` and is otherwise removed, so an
/// older file stays whole. That file's permissions and group are kept, and so is a symbolic link.
class Draft {
 public:
  explicit Draft(std::string name) : name_(std::move(name)) {
    struct stat older {};
    const bool replaces = ::stat(name_.c_str(), &older) == 0;
    if (replaces) {
      if (!S_ISREG(older.st_mode)) fail("cannot write ", name_, ": not a regular file");
      if (::access(name_.c_str(), W_OK) != 0) fail_on_file("write", name_);
    }
    target_ = written_file(name_);
    int descriptor = -1;
    for (int attempt = 0; descriptor < 0; ++attempt) {
      path_ = text(target_, '.', attempt, ".partial");
      descriptor = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (descriptor < 0 && errno != EEXIST) fail_on_file("write", name_);
    }
    if (replaces) keep_access(descriptor, older);
    ::close(descriptor);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!path_.empty()) ::unlink(path_.c_str());
  }

  const std::string& path() const { return path_; }

  /// Whoever wrote the draft has flushed it to disk.
  void commit() {
    if (std::rename(path_.c_str(), target_.c_str()) != 0) fail_on_file("write", name_);
    path_.clear();
  }

 private:
  /// Only root can keep another's ownership, and only a member the group. Any other group gets no
  /// more than everyone had. Some file systems have none of this to keep.
  static void keep_access(int descriptor, const struct stat& older) {
    mode_t mode = older.st_mode & 0777;
    if (::fchown(descriptor, older.st_uid, older.st_gid) != 0 &&
        ::fchown(descriptor, static_cast<uid_t>(-1), older.st_gid) != 0) {
      mode &= 0707 | (mode & 07) << 3;
    }
    ::fchmod(descriptor, mode);
  }

  std::string name_;
  std::string target_;
  std::string path_;
};

/// Text that one thread writes from start to end: to a draft, or straight to a pipe or a device.
class TextOutput {
 public:
  explicit TextOutput(std::string path) : path_(std::move(path)) {
    if (!is_stream(path_)) draft_.emplace(path_);
    file_.reset(std::fopen((draft_ ? draft_->path() : path_).c_str(), "wb"));
    check(file_ != nullptr);
  }

  const std::string& path() const { return path_; }

  /// A failure is kept for `check` and `commit`, so that a caller between two messages need not
  /// throw.
  void write(std::string_view part) {
    if (failure_ == 0 && std::fwrite(part.data(), 1, part.size(), file_.get()) != part.size()) {
      failure_ = errno;
    }
  }

  void check() const {
    if (failure_ != 0) fail_on_file("write", path_, failure_);
  }

  void commit() {
    check();
    check(std::fflush(file_.get()) == 0);
    check(!draft_ || ::fsync(::fileno(file_.get())) == 0);
    check(std::fclose(file_.release()) == 0);
    if (draft_) draft_->commit();
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) fail_on_file("write", path_);
  }

  std::string path_;
  std::optional<Draft> draft_;
  FileHandle file_;
  int failure_ = 0;
};

}  // namespace hta::detail
