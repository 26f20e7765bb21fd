#pragma once

#include <algorithm>
#include <optional>

#include "hta/core/caches.hpp"
#include "hta/layout/curve.hpp"
#include "hta/layout/reuse.hpp"
#include "hta/plan/leaf_loop.hpp"

namespace hta::detail {

/// What a source reads for each element of the target, if that is an affine map.
inline std::optional<AffineMap> read_of(const Source& source, int dims) {
  if (source.affine) return source.affine->whole;
  const Mapping& mapping = source.view.mapping();
  if (mapping.dims != dims || !source.footprint.keeps_box()) return {};
  AffineMap map{dims, dims};
  for (int d = 0; d < dims; ++d) {
    if (!mapping.regular(d)) return {};
    map.matrix[mapping.axis(d)][d] = mapping.step(d);
    map.offset[mapping.axis(d)] = mapping.first(d);
  }
  return map;
}

/// The map along which a loop's leaves should run, if there is one. Unless it is asked for, that
/// takes an array which the cache cannot hold. On several ranks most images lie elsewhere.
[[gnu::cold]] HTA_ONCE std::optional<AffineMap> reuse_to_follow(const LeafLoop& loop, int ranks) {
  const int dims = loop.target.mapping().dims;
  const index_t elements = loop.target.box().volume();
  const auto is_written = [](const Source& source) { return is_write(source.access); };
  if (std::ranges::any_of(loop.sources, is_written) || elements >= index_t{1} << 54) return {};
  for (const Source& a : loop.sources) {
    const bool pays = ranks == 1 && elements > 2 * cache_per_thread() / a.view.array()->element();
    if (!pays && loop.order == TileOrder::automatic) continue;
    for (const Source* b = &a + 1; b != loop.sources.end(); ++b) {
      if (a.view.array() != b->view.array()) continue;
      const std::optional<AffineMap> first = read_of(a, dims);
      const std::optional<AffineMap> second = read_of(*b, dims);
      const auto map = first && second ? reuse_map(*first, *second) : std::nullopt;
      if (map && !is_translation(*map)) return map;
    }
  }
  return {};
}

/// Where a leaf comes in that order. The leaders of cycles and chains lie in polygons. Those are
/// cut into rectangles of a leaf's size along a Hilbert curve, and each is followed by the leaves
/// whose middles lie in its images.
[[gnu::cold]] HTA_ONCE index_t reuse_position(const AffineMap& map, const AnyBox& domain,
                                              const ViewTiles* leaves, const Point& middle) {
  const Leader leader = leader_of(map, domain, middle);
  Point piece;
  Point grid;
  for (int d = 0; d < domain.dims; ++d) {
    piece[d] = leaves[d].at(leader.point[d]).ordinal;
    grid[d] = leaves[d].count();
  }
  return curve_position(piece, grid, domain.dims) * longest_chain + leader.steps % longest_chain;
}

}  // namespace hta::detail
