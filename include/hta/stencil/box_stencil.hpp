#pragma once

#include <array>
#include <type_traits>

namespace hta {

/// Weights for the 3^N points around a point: `weights[k]` is for those that are one step away
/// along exactly k axes.
template <int N, class Weight = double>
struct BoxStencil {
  std::array<Weight, N + 1> weights{};
};

/// From the weights of the centre, the faces, the edges and so on. Those left out are zero.
template <int N, class... Weights>
constexpr auto box_stencil(const Weights&... weights) {
  static_assert(sizeof...(Weights) >= 1 && sizeof...(Weights) <= N + 1,
                "hta: a box stencil in N dimensions has 1 to N + 1 weights");
  using Weight = std::common_type_t<Weights...>;
  return BoxStencil<N, Weight>{{static_cast<Weight>(weights)...}};
}

/// Weights for a point and its 2N nearest neighbours: `weights[0]` is for the centre, and
/// `weights[d + 1]` for the two points beside it along axis d.
template <int N, class Weight = double>
struct StarStencil {
  std::array<Weight, N + 1> weights{};
};

template <int N, class... Weights>
constexpr auto star_stencil(const Weights&... weights) {
  static_assert(sizeof...(Weights) == N + 1,
                "hta: a star stencil has a weight for the centre and one for each axis");
  using Weight = std::common_type_t<Weights...>;
  return StarStencil<N, Weight>{{static_cast<Weight>(weights)...}};
}

namespace detail {

struct CellCentred {};

}  // namespace detail

/// Stands for the weights of `coarsen` and `refine` when a coarse cell is 2^N fine ones.
inline constexpr detail::CellCentred cell_centred{};

}  // namespace hta
