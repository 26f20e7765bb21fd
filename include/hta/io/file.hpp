#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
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

}  // namespace hta::detail
