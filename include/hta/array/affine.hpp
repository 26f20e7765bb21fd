#pragma once

#include <cstddef>
#include <initializer_list>
#include <utility>
#include <vector>

#include "hta/array/assign.hpp"
#include "hta/array/broadcast.hpp"
#include "hta/layout/reuse_classes.hpp"
#include "hta/runtime/affine_strips.hpp"

namespace hta {
namespace detail {

/// Rows of integers, in braces or in a vector of vectors.
struct Coefficients {
  Coefficients(std::initializer_list<std::initializer_list<index_t>> given)
      : rows(given.begin(), given.end()) {}
  Coefficients(std::vector<std::vector<index_t>> given) : rows(std::move(given)) {}

  std::vector<std::vector<index_t>> rows;
};

/// Throws unless all of `shape` maps into `source`. Then no index of it can overflow either.
[[gnu::cold]] inline AffineMap checked_map(const Point& source, int source_dims, const Point& shape,
                                           int dims, const Coefficients& matrix,
                                           const Point& offset) {
  check_shape(shape, dims);
  const auto fits = [&](const std::vector<index_t>& row) { return std::ssize(row) == dims; };
  if (std::ssize(matrix.rows) != source_dims || !std::ranges::all_of(matrix.rows, fits)) {
    fail("affine() needs a row of coefficients for each of the source's ", source_dims,
         " axes, and in it one for each of the result's ", dims);
  }
  AffineMap map{source_dims, dims};
  for (int s = 0; s < source_dims && volume(shape, dims) > 0; ++s) {
    map.offset[s] = offset[s];
    for (const int side : {-1, 1}) {
      Point corner;
      Int128 index = offset[s];
      for (int d = 0; d < dims; ++d) {
        map.matrix[s][d] = shape[d] > 1 ? matrix.rows[s][d] : 0;
        corner[d] = side * Int128{map.matrix[s][d]} > 0 ? shape[d] - 1 : 0;
        index += Int128{map.matrix[s][d]} * corner[d];
      }
      if (index >= 0 && index < source[s]) continue;
      const bool is_index = index >= INT64_MIN && index <= INT64_MAX;
      fail("affine() reads outside the shape ", show(source, source_dims), ": element ",
           show(corner, dims), " has ",
           is_index ? text("index ", static_cast<index_t>(index)) : "an index beyond 64 bits",
           " along axis ", s);
    }
  }
  return map;
}

/// The source that reads `view` at `map`. Its view is the box of the array around what is read.
[[gnu::cold]] inline Source affine_source(const Selection& view, const AffineMap& map,
                                          const AnyBox& domain) {
  const Mapping& mapping = view.mapping();
  AffineMap whole{map.rows, map.columns};
  for (int s = 0; s < map.rows; ++s) {
    whole.offset[mapping.axis(s)] = mapping.first(s) + mapping.step(s) * map.offset[s];
    for (int d = 0; d < map.columns; ++d)
      whole.matrix[mapping.axis(s)][d] = mapping.step(s) * map.matrix[s][d];
  }
  Source source{whole_of(view.array())};
  const AnyBox bounds = domain.empty() ? AnyBox{map.rows} : whole.bounds(domain);
  for (int s = 0; s < map.rows; ++s) {
    source.view.edit().narrow(s, bounds.begin[s], bounds.extent(s));
    source.footprint[s].kind = Reach::Kind::whole;
  }
  source.affine = Shared<const AffineRead>(
      new AffineRead{{}, whole, CompactMap(whole), &AffinePlanner::make, &gather_affine});
  return source;
}

/// The rows of a source for one leaf. Without `read`, it is an ordinary one.
[[gnu::noinline]] inline Strided affine_rows(const Binding& binding, int source,
                                             const AffineRead* read, index_t element) {
  const Leaf& leaf = binding.leaf;
  if (read == nullptr) return leaf.source(source, binding.fit, binding.inner);
  const Strided found = read_affine(leaf, source, *read, element, binding.inner);
  if (binding.fit == Fit::any || (binding.merged == 0 && found.stride[binding.inner] == 1))
    return found;
  const Point shape = leaf.shape();
  const Strided dense{leaf.frame.scratch(volume(shape, leaf.dims()) * element),
                      dense_strides(shape, leaf.dims(), binding.inner)};
  copy_strided(dense, found, shape, leaf.dims(), element);
  return dense;
}

template <class T, int N>
struct AffineRows {
  StridedRows<T, N> whole;
  AffineStrips* strips;  ///< If set, it has the rows,
  int across;            ///< which follow each other along this axis.

  auto operator()(const Point& at) const {
    StridedRows<T, N> row = whole;
    if (N == 2 && strips != nullptr) {
      row.data = reinterpret_cast<const T*>(strips->row(across == 0 ? at[0] : at[1]));
      row.step = 1;
    }
    return row(at);
  }
};

template <class Node, int N>
struct Affine : Expression {
  using value_type = typename Node::value_type;
  static constexpr int rank = N;
  static constexpr bool pointwise = false;

  Node node;
  Index<N> extents;
  AffineMap map;

  Index<N> shape() const { return extents; }

  /// Under a stencil, say, it becomes an array first.
  auto lower(Operands& operands) const {
    const int source =
        operands.add(operands.takes_affine ? as_source() : Source{evaluate_as<value_type>(*this)});
    operands.whole_leaves = operands.whole_leaves || operands.takes_affine;
    return [source, read = operands.sources[source].affine,
            streams = operands.streams](const Binding& binding) {
      constexpr index_t element = sizeof(value_type);
      AffineRows<value_type, N> rows{{Strided{}, 0}, nullptr, 1 - binding.inner};
      if (N == 2 && read && streams && binding.merged == 0)
        rows.strips = AffineStrips::make(binding.leaf, source, *read, element, binding.inner);
      if (rows.strips == nullptr)
        rows.whole = {affine_rows(binding, source, read.get(), element), binding.inner};
      return rows;
    };
  }

 private:
  Source as_source() const {
    Selection view = readable(node);
    bool regular = true;
    for (int s = 0; s < Node::rank; ++s) regular = regular && view.mapping().regular(s);
    if (!regular) view = evaluate_as<value_type>(ArrayNode<value_type, Node::rank>{{}, view});
    return affine_source(view, map, {N, {}, to_point(extents)});
  }
};

/// Sets the order of the statements that are submitted while it lives.
class TileOrderScope {
 public:
  TileOrderScope(Runtime& runtime, TileOrder order)
      : turn_(runtime, "with_tile_order()"), runtime_(runtime) {
    runtime.set_tile_order(order);
  }

  TileOrderScope(const TileOrderScope&) = delete;
  TileOrderScope& operator=(const TileOrderScope&) = delete;
  ~TileOrderScope() { runtime_.set_tile_order(outer_); }

 private:
  Turn turn_;
  Runtime& runtime_;
  TileOrder outer_ = runtime_.tile_order();
};

}  // namespace detail

/// The expression of that shape whose element i is `value[matrix i + offset]`. The matrix has a row
/// for each axis of `value`, and a column for each of the result. Throws if a read is outside.
template <detail::Shaped E, int N>
auto affine(const E& value, const Index<N>& shape, const detail::Coefficients& matrix,
            const Index<E::rank>& offset = {}) {
  const detail::AffineMap map =
      detail::checked_map(detail::to_point(value.shape()), E::rank, detail::to_point(shape), N,
                          matrix, detail::to_point(offset));
  return detail::Affine<detail::NodeOf<E>, N>{{}, detail::as_node(value), shape, map};
}

template <detail::Shaped E, int N>
auto affine(const E& value, const index_t (&shape)[N], const detail::Coefficients& matrix,
            const Index<E::rank>& offset = {}) {
  return affine(value, detail::index_from(shape), matrix, offset);
}

/// How two affine reads of one array, with one shape, share its elements: cycles and then chains,
/// the longest first. It is empty if no integer map leads from one read to the other.
template <class Node, int N>
std::vector<ReuseClass> reuse_classes(const detail::Affine<Node, N>& a,
                                      const detail::Affine<Node, N>& b) {
  static_assert(N <= 2, "hta: reuse_classes() takes reads of one or two dimensions");
  detail::require_shape(a.shape(), b);
  const auto map = detail::reuse_map(a.map, b.map);
  if (!map) return {};
  return detail::ReuseAnalysis(*map, detail::to_point(a.shape())).classes();
}

/// Runs the statements of `block` with their leaves in that order.
template <class Block>
void with_tile_order(Context& context, TileOrder order, Block&& block) {
  const detail::TileOrderScope scope(runtime_of(context), order);
  block();
}

}  // namespace hta
