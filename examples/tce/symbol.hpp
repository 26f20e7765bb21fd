#pragma once

#include <hta/tensor.hpp>
#include <map>
#include <string>
#include <string_view>

#include "tce/basis.hpp"

namespace tce {

template <int N>
using Tensor = hta::Tensor<double, N>;

struct Amplitudes {
  Tensor<2> singles;
  Tensor<4> doubles;
};

template <int N>
std::array<hta::Space, N> spaces_of(const Basis& basis, std::string_view labels) {
  const auto space = [&](int d) { return basis.space(labels[d]); };
  if constexpr (N == 2) {
    return {space(0), space(1)};
  } else {
    return {space(0), space(1), space(2), space(3)};
  }
}

/// What a tensor of four indices does when two indices of one kind, in one half, are exchanged. It
/// changes sign or stays, or it stays only if the other half's two are exchanged as well.
enum class Exchange { antisymmetric, symmetric, paired };

inline Exchange usual_exchange(const Basis& basis) {
  return basis.spins() == Spins::summed ? Exchange::paired : Exchange::antisymmetric;
}

inline hta::TensorOptions options_of(const Basis& basis, std::string_view labels,
                                     Exchange exchange) {
  std::vector<std::vector<int>> sets;
  for (int d = 0; labels.size() == 4 && d < 4; d += 2) {
    if (kind_of(labels[d]) == kind_of(labels[d + 1])) sets.push_back({d, d + 1});
  }
  hta::TensorOptions options{.closed_shell = basis.spins() != Spins::different};
  if (exchange == Exchange::antisymmetric) options.antisymmetric = sets;
  if (exchange == Exchange::symmetric) options.symmetric = sets;
  options.pair_symmetric = exchange == Exchange::paired && sets.size() == 2;
  return options;
}

/// One name of the equations. It stands for a tensor for each pattern of kinds, made on first use:
/// F("ae") and F("mi") are two tensors, F("ae") and F("be") are one.
class Symbol {
 public:
  /// With `integrals`, the tensors of four indices are those.
  Symbol(hta::Context& ctx, const Basis& basis, const hta::Integrals<double>* integrals = nullptr)
      : context_(ctx), basis_(basis), integrals_(integrals), exchange_(usual_exchange(basis)) {}

  /// Another name, with that symmetry. Of integrals: <pq|rs> minus or plus <pq|sr>.
  Symbol with(Exchange exchange) const {
    Symbol result(context_, basis_, integrals_);
    result.exchange_ = exchange;
    return result;
  }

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
        known.emplace(kinds, exchange_ == Exchange::paired ? integrals_->coulomb(kinds)
                             : exchange_ == Exchange::symmetric
                                 ? integrals_->symmetrized(kinds)
                                 : integrals_->antisymmetrized(kinds));
      }
    }
    return known
        .try_emplace(kinds, context_, spaces_of<N>(basis_, labels),
                     options_of(basis_, labels, exchange_))
        .first->second;
  }

 private:
  template <int N>
  using Patterns = std::map<std::array<int, N>, Tensor<N>>;

  hta::Context& context_;
  const Basis& basis_;
  const hta::Integrals<double>* integrals_;
  Exchange exchange_;
  std::tuple<Patterns<2>, Patterns<4>> tensors_;
};

}  // namespace tce
