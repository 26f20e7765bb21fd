#include "common/machine.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "common/report.hpp"

namespace example {

double machine_memory() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  // A limit may be set on our control group or on any above it. Without one, the file says "max".
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    std::filesystem::path folder = "/sys/fs/cgroup";
    for (const auto& part : std::filesystem::path("." + line.substr(3))) {
      folder /= part;
      double limit = 0;
      if (std::ifstream(folder / "memory.max") >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

std::int64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return std::int64_t{usage.ru_maxrss} * 1024;
}

std::int64_t heap_bytes() {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
#else
  const auto heap = mallinfo();  // Its counts wrap round at 4 GiB.
  return std::int64_t{static_cast<unsigned>(heap.uordblks)} + static_cast<unsigned>(heap.hblkhd);
#endif
}

std::string readable_bytes(double bytes) {
  for (const char* unit : {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (bytes < 1000) return format("%.3g %s", bytes, unit);
    bytes /= 1024;
  }
  return format("%.3g EiB", bytes);
}

}  // namespace example
