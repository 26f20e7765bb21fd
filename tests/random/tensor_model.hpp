#pragma once

// Tensor statements in plain loops. Labels from 'a' are of one space, and from 'i' of another.

#include <string>
#include <string_view>
#include <vector>

#include "model.hpp"

namespace model {

/// What symmetry knows of one index of a space.
struct Orbital {
  int spin;
  int irrep;
  /// Shared with the index of the other spin.
  index_t spatial;
};

struct Spaces {
  std::array<std::vector<Orbital>, 2> orbitals;

  const std::vector<Orbital>& of(char label) const { return orbitals[label < 'i' ? 0 : 1]; }

  Point shape(std::string_view labels) const {
    Point result = unit_shape;
    for (std::size_t d = 0; d < labels.size(); ++d) result[d] = std::ssize(of(labels[d]));
    return result;
  }

  bool allows(std::string_view labels, const Point& i) const {
    int spin = 0, irrep = 0;
    for (std::size_t d = 0; d < labels.size(); ++d) {
      const Orbital& orbital = of(labels[d])[i[d]];
      spin += d < labels.size() / 2 ? orbital.spin : -orbital.spin;
      irrep ^= orbital.irrep;
    }
    return spin == 0 && irrep == 0;
  }
};

struct Labelled {
  const Values* values;
  std::string labels;
};

/// Adds `scale` times the product of the factors, summed over the labels that `left` lacks.
inline void add_product(const Spaces& spaces, Values& to, const std::string& left, double scale,
                        const std::vector<Labelled>& factors) {
  std::string all = left;
  for (const Labelled& factor : factors) {
    for (const char label : factor.labels) {
      if (all.find(label) == std::string::npos) all += label;
    }
  }
  const Point shape = spaces.shape(all);
  for (index_t k = 0, count = volume(shape); k < count; ++k) {
    const Point i = point_at(k, shape);
    const auto pick = [&](const std::string& labels) {
      Point result{};
      for (std::size_t d = 0; d < labels.size(); ++d) result[d] = i[all.find(labels[d])];
      return result;
    };
    double term = scale;
    for (const Labelled& factor : factors) {
      if (term != 0) term *= (*factor.values)[pick(factor.labels)];
    }
    if (term != 0) to.data[to.position(pick(left))] += term;
  }
}

/// A factor is a tensor's letter and then its labels: "fab" is f("ab").
struct Term {
  int scale;
  std::vector<std::string> factors;
};

struct Formula {
  std::string left;
  std::vector<Term> terms;
  /// Whether the terms must be summed over orders of the labels to have the left side's symmetry.
  bool symmetrized = false;
};

inline const std::vector<Formula>& formulas() {
  static const std::vector<Formula> all{{"xai", {{1, {"yai"}}, {-2, {"xai"}}}},
                                        {"fab", {{1, {"fba"}}}},
                                        {"fab", {{1, {"wacbc"}}}},
                                        {"tabij", {{1, {"rbaji"}}, {3, {"tabij"}}}},
                                        {"yai", {{1, {"fab", "xbi"}}}},
                                        {"xai", {{1, {"fba", "xbi"}}, {1, {"yai"}}}},
                                        {"fab", {{1, {"xai", "ybi"}}}},
                                        {"yai", {{1, {"fab", "fbc", "xci"}}}},
                                        {"yai", {{1, {"tabij", "xbj"}}, {-1, {"fab", "xbi"}}}},
                                        {"fab", {{1, {"tacij", "rbcij"}}}},
                                        {"rabij", {{1, {"wabcd", "tcdij"}}}},
                                        {"tabij", {{2, {"wabcd", "tcdij"}}, {1, {"rabij"}}}},
                                        {"tabij", {{1, {"racij", "fbc"}}}, true},
                                        {"rabij", {{1, {"xai", "xbj"}}}, true}};
  return all;
}

}  // namespace model
