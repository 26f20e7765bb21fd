#pragma once

#include <unistd.h>

#include <atomic>
#include <complex>
#include <filesystem>
#include <fstream>
#include <hta/core/error.hpp>
#include <string>
#include <type_traits>

namespace sparse_test {

using hta::index_t;
using Complex = std::complex<double>;

/// A file of this process and thread alone, removed at the end of its scope.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& text) {
    static std::atomic<int> count = 0;
    path_ = std::filesystem::temp_directory_path() /
            hta::detail::text("hta sparse ", getpid(), ' ', count++, ".mtx");
    std::ofstream(path_, std::ios::binary) << text;
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::filesystem::remove(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// A small whole number, so that sums of products are exact in any order.
template <class T>
T small(index_t seed) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(seed % 7 - 3);
  } else {
    return {small<double>(seed), small<double>(seed / 3)};
  }
}

}  // namespace sparse_test
