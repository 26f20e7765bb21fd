#pragma once

// Contexts, arrays, statements and stencils.

#include "hta/core/toolchain.hpp"

#include "hta/array/affine.hpp"
#include "hta/array/along_axis.hpp"
#include "hta/array/assign.hpp"
#include "hta/array/bincount.hpp"
#include "hta/array/broadcast.hpp"
#include "hta/array/contain.hpp"
#include "hta/array/fill.hpp"
#include "hta/array/hta.hpp"
#include "hta/array/kernels.hpp"
#include "hta/array/movement.hpp"
#include "hta/array/operators.hpp"
#include "hta/array/placement.hpp"
#include "hta/array/print.hpp"
#include "hta/array/reductions.hpp"
#include "hta/array/stored_bytes.hpp"
#include "hta/array/tile_product.hpp"
#include "hta/array/user_map.hpp"
#include "hta/array/vectorised.hpp"
#include "hta/array/wrap.hpp"
#include "hta/executor/context.hpp"
#include "hta/stencil/stencil.hpp"
