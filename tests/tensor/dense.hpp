#pragma once

#include <algorithm>
#include <functional>
#include <hta/tensor.hpp>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

// The reference for tensor statements: every element stored, and plain loops. Values are small
// integers, so that every sum is exact in any order.

namespace dense {

using hta::index_t;
using Indices = std::vector<index_t>;

/// One index of a space.
struct Orbital {
  int spin;
  int irrep;
  index_t twin;
};

/// The tests' spaces list the blocks of spin +1, then those of spin -1 in the same order.
inline std::vector<Orbital> orbitals_of(const hta::Space& space) {
  std::vector<Orbital> orbitals;
  for (const hta::Space::Block& block : space.blocks()) {
    for (index_t k = 0; k < block.size; ++k) {
      orbitals.push_back(
          {block.spin, block.irrep, std::ssize(orbitals) + block.spin * space.size() / 2});
    }
  }
  return orbitals;
}

inline void for_each_index(const Indices& shape, const std::function<void(const Indices&)>& visit) {
  if (std::count(shape.begin(), shape.end(), 0) > 0) return;
  Indices index(shape.size());
  for (index_t d = 0; d >= 0;) {
    visit(index);
    d = std::ssize(shape) - 1;
    while (d >= 0 && ++index[d] == shape[d]) index[d--] = 0;
  }
}

struct Tensor {
  std::vector<hta::Space> spaces;
  hta::TensorOptions options;
  Indices shape;
  std::vector<std::vector<Orbital>> orbitals;
  std::vector<double> values;

  explicit Tensor(std::vector<hta::Space> axes, hta::TensorOptions symmetries = {})
      : spaces(std::move(axes)), options(std::move(symmetries)), values(1) {
    for (const hta::Space& space : spaces) {
      shape.push_back(space.size());
      orbitals.push_back(orbitals_of(space));
      values.resize(values.size() * space.size());
    }
  }

  index_t position(const Indices& index) const {
    index_t at = 0;
    for (std::size_t d = 0; d < shape.size(); ++d) at = at * shape[d] + index[d];
    return at;
  }

  bool allows(const Indices& index) const {
    int spins[2] = {0, 0};
    int irrep = 0;
    for (std::size_t d = 0; d < shape.size(); ++d) {
      spins[d < shape.size() / 2 ? 0 : 1] += orbitals[d][index[d]].spin;
      irrep ^= orbitals[d][index[d]].irrep;
    }
    return spins[0] == spins[1] && irrep == 0;
  }

  /// x += sign x(changed index)
  void add_image(const std::vector<double>& old, double sign,
                 const std::function<void(Indices&)>& change) {
    Indices image;
    for_each_index(shape, [&](const Indices& index) {
      change(image = index);
      values[position(index)] += sign * old[position(image)];
    });
  }

  /// The sum over all orders of the axes, with `sign` for each exchange. With a `partner`, the axes
  /// that far on are exchanged too.
  void sum_orders(const std::vector<int>& axes, double sign, int partner = 0) {
    for (std::size_t last = 1; last < axes.size(); ++last) {
      const std::vector<double> old = values;
      for (std::size_t k = 0; k < last; ++k) {
        add_image(old, sign, [&](Indices& x) {
          std::swap(x[axes[k]], x[axes[last]]);
          if (partner > 0) std::swap(x[axes[k] + partner], x[axes[last] + partner]);
        });
      }
    }
  }

  void symmetrize(const hta::TensorOptions& wanted) {
    for (const std::vector<int>& axes : wanted.antisymmetric) sum_orders(axes, -1);
    for (const std::vector<int>& axes : wanted.symmetric) sum_orders(axes, 1);
    std::vector<int> half(wanted.pair_symmetric ? shape.size() / 2 : 0);
    std::iota(half.begin(), half.end(), 0);
    sum_orders(half, 1, static_cast<int>(half.size()));
  }

  /// Random values with all the tensor's symmetries.
  Tensor& randomize(std::mt19937& random) {
    for_each_index(shape, [&](const Indices& index) {
      values[position(index)] = allows(index) ? static_cast<double>(random() % 9) - 4 : 0;
    });
    symmetrize(options);
    if (options.closed_shell) {
      add_image(std::vector(values), 1, [&](Indices& x) {
        for (std::size_t d = 0; d < x.size(); ++d) x[d] = orbitals[d][x[d]].twin;
      });
    }
    return *this;
  }
};

struct Factor {
  const Tensor* tensor;
  std::string labels;
};

/// out(labels) += coefficient x the product of the factors, summed over all other labels.
inline void einsum(Tensor& out, const std::string& labels, double coefficient,
                   const std::vector<Factor>& factors) {
  std::string names;
  Indices shape;
  for (const Factor& factor : factors) {
    for (std::size_t d = 0; d < factor.labels.size(); ++d) {
      if (names.find(factor.labels[d]) != std::string::npos) continue;
      names += factor.labels[d];
      shape.push_back(factor.tensor->shape[d]);
    }
  }
  for_each_index(shape, [&](const Indices& index) {
    const auto position = [&](const Tensor& tensor, const std::string& axes) {
      index_t at = 0;
      for (std::size_t d = 0; d < axes.size(); ++d)
        at = at * tensor.shape[d] + index[names.find(axes[d])];
      return at;
    };
    double product = coefficient;
    for (std::size_t f = 0; f < factors.size() && product != 0; ++f) {
      product *= factors[f].tensor->values[position(*factors[f].tensor, factors[f].labels)];
    }
    out.values[position(out, labels)] += product;
  });
}

template <int N>
void load(hta::Tensor<double, N>& tensor, const Tensor& model) {
  hta::generate(tensor, [&](hta::Index<N> index) {
    index_t at = 0;
    for (int d = 0; d < N; ++d) at = at * model.shape[d] + index[d];
    return model.values[at];
  });
}

/// The library's tensor with the spaces, symmetries and values of `model`.
template <int N>
hta::Tensor<double, N> upload(hta::Context& ctx, const Tensor& model) {
  const auto spaces = [&]<std::size_t... D>(std::index_sequence<D...>) {
    return std::array<hta::Space, N>{model.spaces[D]...};
  }
  (std::make_index_sequence<N>());
  hta::Tensor<double, N> tensor(ctx, spaces, model.options);
  load(tensor, model);
  return tensor;
}

/// The same for a number of indices that is known only at run time.
struct Uploaded {
  std::function<hta::detail::AssignableTerm<double>(const std::string&)> at;
  std::function<std::vector<double>()> gather;
};

template <int N = 1>
Uploaded upload_any(hta::Context& ctx, const Tensor& model) {
  if constexpr (N < 6) {
    if (std::ssize(model.shape) > N) return upload_any<N + 1>(ctx, model);
  }
  const auto tensor = std::make_shared<hta::Tensor<double, N>>(upload<N>(ctx, model));
  return {[tensor](const std::string& labels) { return (*tensor)(labels); },
          [tensor] { return hta::gather(*tensor); }};
}

}  // namespace dense
