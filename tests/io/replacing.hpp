#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "support/folder.hpp"
#include "support/harness.hpp"

namespace test {

/// A group that this process may give to a file: not its own, if there is such a one.
inline gid_t other_group() {
  if (geteuid() == 0) return getegid() + 1;
  std::vector<gid_t> groups(getgroups(0, nullptr));
  getgroups(static_cast<int>(groups.size()), groups.data());
  for (const gid_t group : groups) {
    if (group != getegid()) return group;
  }
  return getegid();
}

/// What every writer does with the name that it is given.
inline void check_replacing(hta::Context& ctx,
                            const std::function<void(const std::string&)>& write) {
  namespace fs = std::filesystem;
  const Folder folder(ctx);
  const std::string target = folder / "data/a";
  fs::create_directory(folder / "data");
  fs::create_symlink("data/next", folder / "link");
  fs::create_symlink("a", folder / "data/next");
  write(folder / "link");
  CHECK((fs::is_symlink(folder / "link") && fs::is_symlink(folder / "data/next")));
  CHECK(!contents(target).empty());

  struct stat before {};
  struct stat after {};
  // A container may map no group but its own.
  if (chown(target.c_str(), geteuid(), other_group()) != 0) WARN("the file stays in our group");
  REQUIRE((chmod(target.c_str(), 0660) == 0 && stat(target.c_str(), &before) == 0));
  write(folder / "link");
  REQUIRE(stat(target.c_str(), &after) == 0);
  CHECK(after.st_ino != before.st_ino);
  CHECK(after.st_gid == before.st_gid);
  CHECK(after.st_mode == before.st_mode);

  fs::create_symlink("loop", folder / "loop");
  fs::create_symlink("missing/a", folder / "lost");
  CHECK_THROWS_WITH(write(folder / "loop"), Catch::Contains("Too many levels"));
  CHECK_THROWS_WITH(write(folder / "lost"), Catch::Contains("No such file"));
  CHECK((fs::is_symlink(folder / "loop") && fs::is_symlink(folder / "lost")));
  CHECK(folder.count() == 4);
}

}  // namespace test
