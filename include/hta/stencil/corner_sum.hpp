#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "hta/stencil/corners.hpp"
#include "hta/stencil/grids.hpp"

// From a grid's cells to its nodes. Each leaf of nodes evaluates the cells around it, a row at a
// time, so the corners' values are never stored as arrays, and no two tasks add to one node.

namespace hta {
namespace detail {

/// The sources from `first` on are read at the cells around each node.
HTA_ONCE void read_around(List<Source>& sources, std::size_t first) {
  for (std::size_t k = first; k < sources.size(); ++k) {
    for (int d = 0; d < sources[k].view.mapping().dims; ++d) {
      Reach::Kind& kind = sources[k].footprint[d].kind;
      if (kind != Reach::Kind::whole) kind = Reach::Kind::around;
    }
    sources[k].footprint.halo_axes = max_dims;
    sources[k].refresh = &refresh_shadows;
  }
}

/// The sums on one leaf of nodes, of `Parts` values for each corner.
template <class T, int N, std::size_t Parts>
class NodeSums {
 public:
  static constexpr std::size_t values = Parts << N;

  NodeSums(const Leaf& leaf, const Point& all_cells, int inner,
           const std::array<WrittenRows<T, N>, Parts>& out)
      : nodes_(leaf.box()), cells_(nodes_), inner_(inner), out_(out) {
    for (int d = 0; d < N; ++d) {
      cells_.begin[d] = std::max<index_t>(nodes_.begin[d] - 1, 0);
      cells_.end[d] = std::min(nodes_.end[d], all_cells[d]);
    }
    // Zeros stand for the cells beyond both ends of a row.
    pitch_ = round_up(cells_.extent(inner) + 1, lanes);
    const std::size_t bytes = (lanes + values * pitch_) * sizeof(T);
    row_ = static_cast<T*>(std::memset(leaf.frame.scratch(bytes), 0, bytes)) + lanes;
  }

  Point cell_shape() const { return cells_.shape(); }

  /// Where a row of cells puts part `k % Parts` of corner `k / Parts`.
  T* row(std::size_t k) const { return row_ + k * pitch_; }

  /// Adds that row, which starts at `at`, to the rows of nodes around it.
  [[gnu::noinline]] void add_row(const Point& at) const {
    const std::size_t along = std::size_t{1} << (N - 1 - inner_);
    const index_t skip = nodes_.begin[inner_] - cells_.begin[inner_];
    for (std::size_t corner = 0; corner < std::size_t{1} << N; ++corner) {
      if ((corner & along) != 0) continue;
      Point node = corner_offset(corner, N);
      bool inside = true;
      bool first = true;
      for (int d = 0; d < N; ++d) {
        if (d == inner_) continue;
        const index_t cell = cells_.begin[d] + at[d];
        first = first && (node[d] == 1 || cell == 0);
        node[d] += cell - nodes_.begin[d];
        inside = inside && node[d] >= 0 && node[d] < nodes_.extent(d);
      }
      for (std::size_t part = 0; inside && part < Parts; ++part) {
        add_pairs(out_[part](node), row((corner | along) * Parts + part) + skip - 1,
                  row(corner * Parts + part) + skip, first);
      }
    }
  }

 private:
  static constexpr int lanes = Pack<T>::lanes;

  [[gnu::flatten]] void add_pairs(T* out, const T* before, const T* after, bool first) const {
    for_each_pack<lanes>(nodes_.extent(inner_), [&](Column at) {
      Pack<T> sum = load_pack(before + at.i, at.count) + load_pack(after + at.i, at.count);
      if (!first) sum += load_pack(out + at.i, at.count);
      store_pack(out + at.i, sum, at.count);
    });
  }

  AnyBox nodes_;
  AnyBox cells_;
  int inner_;
  std::array<WrittenRows<T, N>, Parts> out_;
  index_t pitch_;
  T* row_;
};

/// A corner's value is a number, or an array of them.
template <class V>
struct CornerValue {
  using Number = V;
  static constexpr std::size_t parts = 1;

  static const auto& part(const auto& value, std::size_t) { return value; }
};

template <class T, std::size_t Count>
struct CornerValue<std::array<T, Count>> {
  using Number = T;
  static constexpr std::size_t parts = Count;

  static const auto& part(const auto& value, std::size_t k) { return value[k]; }
};

template <class Node>
struct CornerSum : Expression {
  using value_type = typename Node::value_type::value_type;
  static constexpr int rank = Node::rank;

  using T = typename CornerValue<value_type>::Number;
  static constexpr std::size_t parts = CornerValue<value_type>::parts;

  Node node;

  Index<rank> shape() const {
    Index<rank> nodes = node.shape();
    for (int d = 0; d < rank; ++d) ++nodes[d];
    return nodes;
  }

  void assign_to(const View<T, rank>& target) const requires std::same_as<value_type, T> {
    Operands operands;
    write(lower_cells(operands), operands, {&selection_of(target), 1});
  }

  template <std::same_as<T>... Each>
  void assign_parts(std::span<const Selection> targets) const {
    Operands operands;
    write(lower_cells(operands), operands, targets);
  }

  HTA<value_type, rank> evaluate() const { return evaluate(std::make_index_sequence<parts>{}); }

 private:
  using Sums = NodeSums<T, rank, parts>;
  static constexpr bool packed = requires { typename Node::Packed; };

  template <std::size_t... K>
  HTA<value_type, rank> evaluate(std::index_sequence<K...>) const {
    Operands operands;
    auto bind = lower_cells(operands);
    std::vector<index_t> axes;
    for (int d = 0; d < rank; ++d) axes.push_back(d);
    const auto layout = staggered_layout(operands.anchor(node), axes, nullptr, false);
    const Selection sums[]{(void(K), allocate<T>(*operands.runtime, layout, false))...};
    write(std::move(bind), operands, sums);
    if constexpr (std::same_as<value_type, T>) {
      return HTA<T, rank>(sums[0]);
    } else {
      return hta::map([](auto... each) { return value_type{each...}; }, View<T, rank>(sums[K])...);
    }
  }

  auto lower_cells(Operands& operands) const {
    operands.runtime = &runtime_in(node);
    if constexpr (packed) {
      return node.lower_packs(operands);
    } else {
      return node.lower(operands);
    }
  }

  template <class Bind>
  void write(Bind bind, Operands& operands, std::span<const Selection> targets) const {
    if (volume(node.shape()) == 0) {
      for (const Selection& target : targets) assign<T, rank>(target, T{});
      return;
    }
    read_around(operands.sources, 0);
    const Targets written(operands, targets);
    const Traversal way{.inner = targets[0].mapping().view_axis(targets[0].layout().inner()),
                        .general = operands.general};
    LeafStatement statement = written.statement(std::move(operands), way);
    statement.name = "sum_corners";
    for_each_leaf(std::move(statement),
                  [bind, way, written, cells = to_point(node.shape())](const Leaf& leaf) {
                    const Sums sums(leaf, cells, way.inner,
                                    target_rows(written, {leaf, way.inner, Fit::rows},
                                                std::make_index_sequence<parts>{}));
                    const Point shape = sums.cell_shape();
                    add_cells(Walk<rank>(shape, way.inner, way.general),
                              bind(Binding{leaf, way.inner, Fit::rows, 0, &shape}), sums,
                              std::make_index_sequence<Sums::values>{});
                  });
  }

  template <std::size_t... K>
  static std::array<WrittenRows<T, rank>, parts> target_rows(const Targets& written,
                                                             const Binding& binding,
                                                             std::index_sequence<K...>) {
    return {written.rows<T, rank>(binding, K)...};
  }

  template <class Rows, std::size_t... K>
  [[gnu::noinline, gnu::flatten]] static void add_cells(Walk<rank> walk, Rows rows,
                                                        const Sums& sums,
                                                        std::index_sequence<K...> each) {
    walk.for_each_row([&](const Point& at) {
      const auto flat = [row = rows(at)](Column column) {
        const auto value = row(column);
        return std::array{CornerValue<value_type>::part(value[K / parts], K % parts)...};
      };
      if constexpr (packed) {
        store_pack_row<true>(flat, walk.length, each, sums.row(K)...);
      } else {
        store_parts(flat, walk.length, walk.general, each, OutputRow<T>{sums.row(K), 1}...);
      }
      sums.add_row(at);
    });
  }
};

template <class V, int N>
inline constexpr bool has_corner_values = false;
template <class V, int N>
inline constexpr bool has_corner_values<std::array<V, std::size_t{1} << N>, N> =
    std::same_as<typename CornerValue<V>::Number, float> ||
    std::same_as<typename CornerValue<V>::Number, double>;

}  // namespace detail

/// The transpose of `corners`: one longer along each axis. Each cell has a `std::array` of 2^N
/// values, and each node gets the sum of those at its corner, in an order that no tiling changes.
/// A value is a float or a double, or for `tie` an array of them.
template <detail::Shaped E>
auto sum_corners(const E& cells) {
  constexpr bool fits = detail::has_corner_values<typename E::value_type, E::rank>;
  static_assert(fits,
                "hta: sum_corners takes elements that are a std::array of 2^N floats or doubles, "
                "or of 2^N arrays of them");
  if constexpr (fits) {
    return detail::CornerSum<detail::NodeOf<E>>{{}, detail::as_node(cells)};
  } else {
    return detail::as_node(cells);  // so that the assertion is the only error
  }
}

}  // namespace hta
