#pragma once

#include <cstdint>
#include <string>

namespace example {

/// The bytes that the processes of this machine, or of this container or job, can hold together.
double machine_memory();

/// The most that this process has had in memory at once.
std::int64_t peak_resident_bytes();

/// What this process holds from malloc and new at the moment.
std::int64_t heap_bytes();

/// Such as "1.5 GiB".
std::string readable_bytes(double bytes);

}  // namespace example
