#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hta/runtime/array_state.hpp"
#include "hta/runtime/runtime.hpp"
#include "hta/storage/store.hpp"
#include "hta/tensor/panel_cache.hpp"
#include "hta/tensor/statement_plan.hpp"

namespace hta::detail {

struct TileWeight {
  index_t size = 0;
  int copies = 0;  ///< The blocks that the tile stands for.
};

/// A block layout as the geometry of an array: a tile for each block, absent unless it is stored.
/// A tensor of no indices is an array of one element.
struct TensorGeometry {
  LayoutPointer blocks;
  const TileOwners& owners;
  std::shared_ptr<const Layout> array;
  std::vector<TileWeight> weights;

  TensorGeometry(LayoutPointer layout, int ranks)
      : blocks(std::move(layout)), owners(blocks->owners(ranks)) {
    Axes axes(std::max(blocks->dims(), 1));
    if (blocks->dims() == 0) axes[0].append(1, 1);
    for (int d = 0; d < blocks->dims(); ++d) {
      for (const Space::Block& block : blocks->spaces()[d].blocks()) axes[d].append(1, block.size);
    }
    const auto tile_at = [&](const Point& point) {
      AxisValues block{};
      for (int d = 0; d < blocks->dims(); ++d) block[d] = static_cast<int>(point[d]);
      return blocks->allows(block) ? blocks->tile_of(block) : -1;
    };
    const auto owner = [&](const Point& point, int) -> index_t {
      const int tile = tile_at(point);
      return tile < 0 ? 0 : owners.rank_of[tile];
    };
    const auto made = std::make_shared<Layout>(std::move(axes), OwnerRule{.map = owner}, ranks);
    made->keep_only([&](const Point& point) { return tile_at(point) >= 0; });
    made->seal();
    array = made;
    for (const AxisValues& tile : blocks->tiles()) {
      const std::size_t copies = blocks->group().size() / blocks->stabilizer(tile).size();
      weights.push_back({blocks->volume(tile), static_cast<int>(copies)});
    }
  }

  Point point(int tile) const {
    Point result;
    for (int d = 0; d < blocks->dims(); ++d) result[d] = blocks->tiles()[tile][d];
    return result;
  }
};

using GeometryPointer = std::shared_ptr<const TensorGeometry>;

struct PreparedStatement {
  StatementPlan plan;
  std::vector<GeometryPointer> intermediates;
  /// Keeps the operands' layouts known, so that tensors made later share them and this plan.
  std::vector<GeometryPointer> operands;
};

/// What a context remembers between tensor statements.
struct TensorContext {
  JobSize job_size;
  PanelCache panels;
  std::uint64_t panels_since = 0;  ///< `Position::upsets` when the panels were last known to agree.
  index_t blocks_made = 0;
  index_t blocks_reused = 0;
  index_t plans_made = 0;
  std::map<std::string, std::weak_ptr<const TensorGeometry>> geometries;
};

inline TensorContext& tensor_context(Runtime& runtime) {
  runtime.require_open();
  auto& context = runtime.attachment<TensorContext>();
  // After a failure the ranks' accounts may differ, and the panels may be poison.
  const std::uint64_t upsets = runtime.position().upsets;
  const auto limit = static_cast<index_t>(runtime.limits().reuse_bytes);
  if (std::exchange(context.panels_since, upsets) != upsets || context.panels.limit() != limit)
    context.panels.set_limit(limit);
  return context;
}

/// Tensors that are declared alike share one geometry.
inline GeometryPointer declared_geometry(Runtime& runtime, const std::vector<Space>& spaces,
                                         const TensorOptions& options) {
  std::string key = options.closed_shell ? "closed" : "open";
  if (options.pair_symmetric) key += " pairs";
  for (const AxisSets* sets : {&options.antisymmetric, &options.symmetric}) {
    for (const std::vector<int>& set : *sets) {
      key += sets == &options.symmetric ? '+' : '-';
      for (const int axis : set) key += text(',', axis);
    }
  }
  for (const Space& space : spaces) {
    key += '|';
    for (const Space::Block& b : space.blocks())
      key += text(';', b.size, ',', b.spin, ',', b.irrep);
  }
  auto& known = tensor_context(runtime).geometries;
  if (GeometryPointer found = known[key].lock()) return found;
  std::erase_if(known, [](const auto& item) { return item.second.expired(); });
  auto made =
      std::make_shared<const TensorGeometry>(declared_layout(spaces, options), runtime.ranks());
  known[key] = made;
  return made;
}

/// The array under a tensor, with its tiles by number.
class TensorStorage {
 public:
  TensorStorage(Runtime& runtime, GeometryPointer geometry, const ElementType& type)
      : geometry_(std::move(geometry)), array_(make_array(runtime, geometry_->array, type)) {
    tensor_context(runtime);  // so that the destructor allocates nothing
  }

  TensorStorage(const TensorStorage&) = delete;
  TensorStorage& operator=(const TensorStorage&) = delete;

  /// If another thread is using the context, the panels stay until they have missed their turn.
  ~TensorStorage() {
    if (!runtime().user().try_enter()) return;
    if (runtime().open())
      runtime().attachment<TensorContext>().panels.array_destroyed(store().id());
    runtime().user().leave();
  }

  Runtime& runtime() const { return runtime_of(array_); }
  const GeometryPointer& geometry() const { return geometry_; }
  const LayoutPointer& layout() const { return geometry_->blocks; }
  const Selection& array() const { return array_; }
  ArrayState& store() const { return state_of(array_); }
  int owner(int tile) const { return geometry_->owners.rank_of[tile]; }
  const std::vector<TileRun>& runs() const { return geometry_->owners.runs; }
  AnyBox box(int tile) const { return store().layout().box(geometry_->point(tile)); }

 private:
  GeometryPointer geometry_;
  Selection array_;
};

}  // namespace hta::detail
