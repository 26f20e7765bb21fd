#pragma once

#include <filesystem>
#include <string>

#include "fuzz/targets.hpp"
#include "support/folder.hpp"
#include "support/harness.hpp"

namespace test::fuzzing {

TEST_CASE("the fuzz targets judge their seeds, and survive every truncation of them") {
  hta::Context ctx(hta::serial_executor());
  const Folder folder(ctx);
  for (const auto& [name, target] : fuzz::targets()) {
    for (const auto& seed :
         std::filesystem::directory_iterator(HTA_SOURCE_DIR "/tests/fuzz/seeds/" + name)) {
      INFO(seed.path());
      CHECK(target(ctx, seed.path()) == !seed.path().filename().string().starts_with("bad_"));
      const std::string bytes = contents(seed.path());
      for (std::size_t size = 0; size < bytes.size(); ++size) {
        CHECK_NOTHROW(target(ctx, folder.put("cut", bytes.substr(0, size))));
      }
    }
  }
}

}  // namespace test::fuzzing
