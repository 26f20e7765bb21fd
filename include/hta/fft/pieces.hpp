#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "hta/core/any_box.hpp"
#include "hta/core/strided.hpp"

namespace hta::detail::fourier {

/// A box of an array; `memory` starts at its first element.
struct PieceView {
  AnyBox box;
  Strided memory;
};

/// The part of `piece` that lies in `box`, which it meets.
inline PieceView restricted(const PieceView& piece, const AnyBox& box, index_t element) {
  PieceView part{common_box(piece.box, box), piece.memory};
  for (int d = 0; d < box.dims; ++d) {
    part.memory.data += (part.box.begin[d] - piece.box.begin[d]) * piece.memory.stride[d] * element;
  }
  return part;
}

/// Copies the elements that both pieces have.
inline void copy_common(const PieceView& to, const PieceView& from, index_t element) {
  if (!to.box.overlaps(from.box)) return;
  const PieceView target = restricted(to, from.box, element);
  const PieceView source = restricted(from, to.box, element);
  if (source.memory.data == target.memory.data) return;  // a transform in place
  copy_strided(target.memory, source.memory, target.box.shape(), to.box.dims, element);
}

/// Computes the elements of a piece.
using Formula = std::function<void(const PieceView&)>;

/// The elements that a task reads or writes: pieces that cover its box, or a formula for them.
/// Beside a formula, `pieces` are only memory worth prefetching.
struct Elements {
  std::vector<PieceView> pieces{};
  Formula formula{};
};

}  // namespace hta::detail::fourier
