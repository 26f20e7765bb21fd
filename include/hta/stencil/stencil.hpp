#pragma once

#include "hta/stencil/box_stencil.hpp"
#include "hta/stencil/checkerboard.hpp"
#include "hta/stencil/corner_sum.hpp"
#include "hta/stencil/corners.hpp"
#include "hta/stencil/fuse.hpp"
#include "hta/stencil/grids.hpp"
#include "hta/stencil/neighbor.hpp"
#include "hta/stencil/operators.hpp"
#include "hta/stencil/sweep.hpp"
#include "hta/stencil/tridiagonal.hpp"
