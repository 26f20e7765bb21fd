#include "faults/checkpoint_cases.hpp"
#include "faults/fuzz_cases.hpp"
#include "faults/h5py_cases.hpp"
#include "faults/release_cases.hpp"
#include "faults/shared_file_cases.hpp"

/// HDF5 1.10 leaks an object header whose checksum is wrong.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libhdf5"; }
