// libFuzzer's entry point, for the target that HTA_FUZZ_TARGET names. The script `run` builds it.

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("HTA_FUZZ_TARGET");
  static const fuzz::Target target = fuzz::targets().at(name != nullptr ? name : "");
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  static hta::Context ctx(hta::serial_executor());

  const hta::detail::File file(path, O_WRONLY | O_TRUNC, path);
  file.write(0, reinterpret_cast<const char*>(data), static_cast<hta::index_t>(size));
  target(ctx, path);
  ctx.wait();
  return 0;
}
