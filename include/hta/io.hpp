#pragma once

// Arrays to and from files.

#include "hta/hta.hpp"
#include "hta/io/npy.hpp"
