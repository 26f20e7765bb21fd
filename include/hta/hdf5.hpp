#pragma once

// Checkpoints in HDF5 files.

#include "hta/hta.hpp"
#include "hta/io/checkpoint.hpp"
