#pragma once

// Checkpoints in HDF5 files.

#include "hta/core/toolchain.hpp"

#include "hta/hta.hpp"
#include "hta/io/checkpoint.hpp"
