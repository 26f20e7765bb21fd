#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <hta/io/on_every_rank.hpp>
#include <iterator>
#include <string>

namespace test {

inline std::string contents(const std::string& path) {
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

/// A temporary folder that all ranks share and rank 0 looks after.
class Folder {
 public:
  explicit Folder(hta::Context& ctx) : ctx_(ctx) {
    path_ = hta::detail::on_every_rank(ctx, [&]() -> std::string {
      std::string name = std::filesystem::temp_directory_path() / "hta-XXXXXX";
      return ctx.rank() == 0 ? mkdtemp(name.data()) : "";
    });
  }
  ~Folder() {
    change([&] { std::filesystem::remove_all(path_); });
  }

  std::string operator/(const std::string& name) const { return path_ + '/' + name; }
  auto count() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

  /// On rank 0, while the other ranks wait.
  void change(const std::function<void()>& action) const {
    ctx_.wait();
    if (ctx_.rank() == 0) action();
    ctx_.wait();
  }

  std::string put(const std::string& name, const std::string& bytes) const {
    change([&] { std::ofstream(*this / name, std::ios::binary) << bytes; });
    return *this / name;
  }

 private:
  hta::Context& ctx_;
  std::string path_;
};

}  // namespace test
