#pragma once

#include <hta/tensor.hpp>
#include <map>
#include <string>
#include <string_view>

#include "tce/basis.hpp"

namespace tce {

template <int N>
using Tensor = hta::Tensor<double, N>;

template <int N>
std::array<hta::Space, N> spaces_of(const Basis& basis, std::string_view labels) {
  const auto space = [&](int d) { return basis.space(labels[d]); };
  if constexpr (N == 2) {
    return {space(0), space(1)};
  } else {
    return {space(0), space(1), space(2), space(3)};
  }
}

/// In these equations, a pair of indices is antisymmetric exactly if both are of one kind.
inline hta::TensorOptions options_of(std::string_view labels) {
  hta::TensorOptions options{.closed_shell = true};
  for (int d = 0; labels.size() == 4 && d < 4; d += 2) {
    if (kind_of(labels[d]) == kind_of(labels[d + 1])) options.antisymmetric.push_back({d, d + 1});
  }
  return options;
}

/// One name of the equations. It stands for a tensor for each pattern of kinds, made on first use:
/// F("ae") and F("mi") are two tensors, F("ae") and F("be") are one.
class Symbol {
 public:
  /// With `integrals`, the tensors of four indices are those.
  Symbol(hta::Context& ctx, const Basis& basis, const hta::Integrals<double>* integrals = nullptr)
      : context_(ctx), basis_(basis), integrals_(integrals) {}

  auto operator()(std::string_view labels) {
    return labels.size() == 2 ? tensor<2>(labels)(labels) : tensor<4>(labels)(labels);
  }

  template <int N>
  Tensor<N>& tensor(std::string_view labels) {
    auto& known = std::get<Patterns<N>>(tensors_);
    std::array<int, N> kinds{};
    std::transform(labels.begin(), labels.end(), kinds.begin(), kind_of);
    if constexpr (N == 4) {
      if (integrals_ && !known.contains(kinds)) {
        known.emplace(kinds, integrals_->antisymmetrized(kinds));
      }
    }
    return known.try_emplace(kinds, context_, spaces_of<N>(basis_, labels), options_of(labels))
        .first->second;
  }

 private:
  template <int N>
  using Patterns = std::map<std::array<int, N>, Tensor<N>>;

  hta::Context& context_;
  const Basis& basis_;
  const hta::Integrals<double>* integrals_;
  std::tuple<Patterns<2>, Patterns<4>> tensors_;
};

}  // namespace tce
