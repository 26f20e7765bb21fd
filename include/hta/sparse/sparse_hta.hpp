#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "hta/array/assign.hpp"
#include "hta/array/hta.hpp"
#include "hta/sparse/product.hpp"
#include "hta/sparse/sparse_store.hpp"

namespace hta {

/// A tiled sparse matrix, spread over the ranks of a context. It comes from `assemble` or
/// `read_matrix_market` and never changes, so copies share their entries. Wherever an expression is
/// expected, as in `D = M`, it stands for the dense matrix.
template <class T>
class SparseHTA : public Expression {
 public:
  using value_type = T;
  static constexpr int rank = 2;

  SparseHTA(std::shared_ptr<const detail::SparseStore<T>> store, index_t entries)
      : store_(std::move(store)), entries_(entries) {}

  // A move copies, so no matrix is ever without a store.
  SparseHTA(const SparseHTA&) = default;
  SparseHTA& operator=(const SparseHTA&) = default;
  ~SparseHTA() = default;

  Index<2> shape() const { return detail::to_index<2>(layout().shape); }
  /// The grid of top-level tiles.
  Index<2> tiles() const { return detail::to_index<2>(layout().tiles); }
  Tiling<2> tiling() const { return detail::TilingAccess::make<2>(layout().axes); }
  Context& context() const { return store_->runtime().context(); }
  /// The stored positions of the whole matrix, explicit zeros included.
  index_t entries() const { return entries_; }

  /// The rank that holds a tile.
  int owner(const Index<2>& tile) const {
    for (int d = 0; d < 2; ++d) {
      if (tile[d] < 0 || tile[d] >= tiles()[d]) {
        detail::fail("the tile ", tile, " is outside the grid ", tiles());
      }
    }
    return layout().owner(detail::to_point(tile));
  }

  /// Tiled as the shorter axis; as the rows, if the matrix is square. Collective.
  HTA<T, 1> diagonal() const {
    return detail::as_call(store_->runtime(), "diagonal()", [&]() -> HTA<T, 1> {
      // The product of the diagonal part with ones brings each element to its owner.
      HTA<T, 1> ones(context(), tiling().axis(1));
      HTA<T, 1> sums(context(), tiling().axis(0));
      ones = T{1};
      // After a failure, only some ranks may have it.
      const std::uint64_t upsets = store_->runtime().position().upsets;
      if (!diagonal_ || std::exchange(diagonal_since_, upsets) != upsets)
        diagonal_ = diagonal_part();
      detail::SparseProduct<T>::submit(diagonal_, selection_of(ones), selection_of(sums));
      if (shape()[0] <= shape()[1]) return sums;
      ones = sums.slice(range(0, shape()[1]));
      return ones;
    });
  }

 private:
  using Store = detail::SparseStore<T>;

  friend detail::NodeAccess;
  friend const std::shared_ptr<const Store>& store_of(const SparseHTA& self) { return self.store_; }
  friend detail::Runtime& runtime_of(const SparseHTA& self) { return self.store_->runtime(); }

  /// The dense matrix, with this one's tiles and owners.
  HTA<T, 2> evaluate() const {
    auto dense = std::make_shared<detail::Layout>(layout());
    dense->exists.clear();
    dense->seal();
    HTA<T, 2> result(detail::allocate<T>(store_->runtime(), dense, false));
    fill(selection_of(result));
    return result;
  }

  void assign_to(const View<T, 2>& target) const {
    const detail::Selection& view = selection_of(target);
    if (&runtime_of(view) == &store_->runtime() && view.is_whole() &&
        view.layout().placement == layout().placement) {
      fill(view);
    } else {
      target = evaluate();
    }
  }

  const detail::Layout& layout() const { return store_->layout(); }

  std::shared_ptr<const Store> diagonal_part() const {
    std::vector<detail::SparseStrip<T>> strips(1);
    auto& leaves = strips[0].leaves;
    for (const detail::SparseLeaf<T>& leaf : store_->leaves()) {
      const detail::Interval rows = leaf.bounds(0);
      const detail::Interval columns = leaf.bounds(1);
      if (rows.end <= columns.begin || columns.end <= rows.begin) continue;
      std::vector<detail::TileEntry<T>> entries;
      leaf.tile.for_each([&](index_t row, index_t column, const T& value) {
        if (leaf.origin[0] + row == leaf.origin[1] + column)
          entries.emplace_back(row, column, value);
      });
      if (!entries.empty()) leaves.push_back({leaf.origin, detail::SparseTile(std::move(entries))});
    }
    return std::make_shared<Store>(store_->runtime(), store_->shared_layout(), std::move(strips));
  }

  /// `dense` is a whole array with this matrix's leaves and owners.
  void fill(const detail::Selection& dense) const {
    const auto kernel = [store = store_](const detail::Leaf& leaf) {
      const detail::Strided out = leaf.target(detail::Fit::any, -1, false);
      T zero{};
      detail::copy_strided(out, {reinterpret_cast<std::byte*>(&zero)}, leaf.shape(), 2, sizeof(T));
      const detail::SparseLeaf<T>* source = store->find(detail::to_index<2>(leaf.begin));
      if (source == nullptr) return;
      source->tile.for_each([&](index_t row, index_t column, const T& value) {
        out.as<T>()[row * out.stride[0] + column * out.stride[1]] = value;
      });
    };
    detail::for_each_leaf({.name = "densify", .signature = store_->id(), .target = dense}, kernel);
  }

  std::shared_ptr<const Store> store_;
  /// Kept, since every solve asks for it and finding it reads whole leaves.
  mutable std::shared_ptr<const Store> diagonal_;
  mutable std::uint64_t diagonal_since_ = 0;
  index_t entries_;
};

}  // namespace hta
