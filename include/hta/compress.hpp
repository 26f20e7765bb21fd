#pragma once

// Codecs from libzstd and libzfp.

#include "hta/core/toolchain.hpp"

#include "hta/compress/zfp.hpp"
#include "hta/compress/zstd.hpp"
#include "hta/hta.hpp"
