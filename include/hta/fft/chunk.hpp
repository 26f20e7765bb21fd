#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "hta/core/region.hpp"
#include "hta/core/strided.hpp"

namespace hta::detail::fourier {

/// A box of an array; `memory` starts at its first element.
struct Chunk {
  Region box;
  Strided memory;
};

inline Region common_box(Region a, const Region& b) {
  for (int d = 0; d < a.rank; ++d) {
    a.begin[d] = std::max(a.begin[d], b.begin[d]);
    a.end[d] = std::min(a.end[d], b.end[d]);
  }
  return a;
}

/// The part of `chunk` that lies in `box`, which it meets.
inline Chunk restricted(const Chunk& chunk, const Region& box, index_t element) {
  Chunk part{common_box(chunk.box, box), chunk.memory};
  for (int d = 0; d < box.rank; ++d) {
    part.memory.data += (part.box.begin[d] - chunk.box.begin[d]) * chunk.memory.stride[d] * element;
  }
  return part;
}

/// Copies the elements that both chunks have.
inline void copy_common(const Chunk& to, const Chunk& from, index_t element) {
  if (!to.box.overlaps(from.box)) return;
  const Chunk target = restricted(to, from.box, element);
  const Chunk source = restricted(from, to.box, element);
  if (source.memory.data == target.memory.data) return;  // a transform in place
  copy_strided(target.memory, source.memory, target.box.shape(), to.box.rank, element);
}

/// Computes the elements of a chunk.
using Formula = std::function<void(const Chunk&)>;

/// The elements that a task reads or writes: chunks that cover its box, or a formula for them.
/// Beside a formula, `chunks` are only memory worth prefetching.
struct Elements {
  std::vector<Chunk> chunks{};
  Formula formula{};
};

}  // namespace hta::detail::fourier
