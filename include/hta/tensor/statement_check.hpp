#pragma once

#include <algorithm>
#include <complex>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hta/tensor/labelled.hpp"

namespace hta::detail {

inline constexpr std::size_t max_factors = 8;

inline void check_labels(std::string_view labels, int dims) {
  for (const char label : labels) {
    const bool letter = (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
    if (!letter && (label < '0' || label > '9')) {
      fail("the labels \"", labels, "\" are not all ASCII letters or digits");
    }
  }
  if (static_cast<int>(labels.size()) != dims) {
    fail("\"", labels, "\" has ", labels.size(), " labels for a tensor with ", dims, " indices");
  }
}

inline void check_spaces(const Labelled& target, const Factors& term) {
  std::map<char, const Space*> seen;
  const auto visit = [&](const Labelled& tensor) {
    for (int d = 0; d < tensor.layout->dims(); ++d) {
      const Space& space = tensor.layout->spaces()[d];
      const Space& first = *seen.try_emplace(tensor.labels[d], &space).first->second;
      if (space == first) continue;
      fail("index '", tensor.labels[d], "' of the term ", describe(term),
           " has two spaces: one of ", first.size(), " indices in ", block_count(first),
           " blocks, and another of ", space.size(), " in ", block_count(space));
    }
  };
  visit(target);
  for (const Labelled& factor : term) visit(factor);
}

/// Everything about a term that does not depend on its coefficient or on single blocks.
inline void check_term(const Labelled& target, const Factors& term) {
  if (term.size() > max_factors) {
    fail("a term has at most ", max_factors, " tensors, not ", term.size());
  }
  for (const char label : target.labels) {
    if (target.labels.find(label) != target.labels.rfind(label)) {
      fail("index '", label, "' is repeated on the left side ", describe({target}));
    }
    if (!has(all_labels(term), label)) {
      fail("index '", label, "' of the left side is missing from the term ", describe(term));
    }
  }
  check_spaces(target, term);
  for (int d = 0; target.layout->closed_shell() && d < target.layout->dims(); ++d) {
    for (const Labelled& factor : term) {
      if (factor.layout->closed_shell() || !has_spin(target.layout->spaces()[d])) continue;
      fail("the left side is closed-shell in index '", target.labels[d], "', but the tensor ",
           describe({factor}), " is not");
    }
  }
}

template <class Visit>
void for_each_set(const BlockLayout& layout, const Visit& visit) {
  for (const std::vector<int>& set : layout.options().antisymmetric) visit(set, -1);
  for (const std::vector<int>& set : layout.options().symmetric) visit(set, 1);
}

/// A spelling that equal products share, and the sign of the product relative to it: 0 if the
/// product vanishes by symmetry.
struct NormalForm {
  std::vector<int> spelling;
  int sign = 1;
};

/// Numbers the summed labels by the places where they stand, counting a symmetric or antisymmetric
/// set of axes as one place. Free labels keep their characters.
inline ByLabel normal_names(const Factors& term, std::string_view free) {
  std::vector<std::pair<std::vector<int>, char>> summed;
  for (const char label : labels_not_in(all_labels(term), free)) {
    std::vector<int> places;
    for (std::size_t f = 0; f < term.size(); ++f) {
      AxisValues place = Symmetry().axes;
      for_each_set(*term[f].layout, [&](const std::vector<int>& set, int /*sign*/) {
        for (const int axis : set) place[axis] = set[0];
      });
      for (int d = 0; d < term[f].layout->dims(); ++d) {
        if (term[f].labels[d] == label) places.push_back(int(f) * max_tensor_dims + place[d]);
      }
    }
    std::sort(places.begin(), places.end());
    summed.emplace_back(std::move(places), label);
  }
  std::sort(summed.begin(), summed.end());
  ByLabel names;
  for (const char label : free) names[label] = static_cast<unsigned char>(label);
  for (std::size_t k = 0; k < summed.size(); ++k) names[summed[k].second] = -1 - int(k);
  return names;
}

/// The normal form among those that keep the factors in their order.
inline NormalForm ordered_normal_form(const Factors& term, std::string_view free) {
  ByLabel names = normal_names(term, free);
  NormalForm form;
  for (const Labelled& factor : term) {
    AxisValues indices = names.get(factor.labels);
    for_each_set(*factor.layout, [&](const std::vector<int>& set, int sign) {
      for (std::size_t k = 0; k < set.size(); ++k) {
        for (std::size_t l = k + 1; l < set.size(); ++l) {
          if (indices[set[k]] < indices[set[l]]) continue;
          form.sign *= sign < 0 && indices[set[k]] == indices[set[l]] ? 0 : sign;
          std::swap(indices[set[k]], indices[set[l]]);
        }
      }
    });
    form.spelling.push_back(factor.slot);
    form.spelling.insert(form.spelling.end(), indices.begin(), indices.end());
  }
  return form;
}

inline void keep_least(NormalForm& best, const NormalForm& form) {
  if (form.spelling == best.spelling && form.sign != best.sign) best.sign = 0;
  if (best.spelling.empty() || form.spelling < best.spelling) best = form;
}

/// Tries each order of the pairs in the pair-symmetric factors from `first` on.
inline void reorder_pairs(Factors term, std::size_t first, std::string_view free,
                          NormalForm& best) {
  while (first < term.size() && !term[first].layout->options().pair_symmetric) ++first;
  if (first == term.size()) return keep_least(best, ordered_normal_form(term, free));
  const std::string labels = term[first].labels;
  for (const Symmetry& order : pair_permutations(term[first].layout->dims())) {
    for (std::size_t d = 0; d < labels.size(); ++d) term[first].labels[d] = labels[order.axes[d]];
    reorder_pairs(term, first + 1, free, best);
  }
}

inline NormalForm normal_form(Factors term, std::string_view free) {
  const auto before = [](const Labelled& a, const Labelled& b) {
    return std::tie(a.slot, a.labels) < std::tie(b.slot, b.labels);
  };
  const auto by_slot = [](const Labelled& a, const Labelled& b) { return a.slot < b.slot; };
  std::sort(term.begin(), term.end(), before);
  NormalForm best;
  do {
    if (std::is_sorted(term.begin(), term.end(), by_slot)) reorder_pairs(term, 0, free, best);
  } while (std::next_permutation(term.begin(), term.end(), before));
  return best;
}

/// Exchanging each label of `first` with the one at its place in `second` multiplies by `sign`.
struct Exchange {
  std::string first;
  std::string second;
  int sign = 1;

  void apply(std::string& labels) const {
    const std::string from = first + second;
    const std::string to = second + first;
    for (char& label : labels) {
      if (has(from, label)) label = to[from.find(label)];
    }
  }
};

/// A sum x of terms has the symmetry if x - sign x(exchanged) cancels. Each product in that sum
/// gives one linear condition on the terms' coefficients.
struct SymmetryCondition {
  Exchange exchange;
  std::vector<std::pair<int, int>> signed_terms;
};

inline void add_conditions(const Labelled& target, const std::vector<Factors>& terms,
                           const Exchange& exchange, std::vector<SymmetryCondition>& conditions) {
  std::map<std::vector<int>, std::size_t> condition_of;
  for (std::size_t t = 0; t < terms.size(); ++t) {
    Factors term = terms[t];
    for (const int sign : {1, -exchange.sign}) {
      const NormalForm form = normal_form(term, target.labels);
      const auto [entry, added] = condition_of.try_emplace(form.spelling, conditions.size());
      if (added) conditions.push_back({exchange, {}});
      conditions[entry->second].signed_terms.emplace_back(static_cast<int>(t), sign * form.sign);
      for (Labelled& factor : term) exchange.apply(factor.labels);
    }
  }
}

inline std::vector<SymmetryCondition> symmetry_conditions(const Labelled& target,
                                                          const std::vector<Factors>& terms) {
  std::vector<SymmetryCondition> conditions;
  const std::string& x = target.labels;
  for_each_set(*target.layout, [&](const std::vector<int>& set, int sign) {
    for (std::size_t k = 1; k < set.size(); ++k)
      add_conditions(target, terms, {{x[set[k - 1]]}, {x[set[k]]}, sign}, conditions);
  });
  const std::size_t half = target.layout->options().pair_symmetric ? x.size() / 2 : 0;
  for (std::size_t k = 1; k < half; ++k)
    add_conditions(target, terms, {{x[k - 1], x[half + k - 1]}, {x[k], x[half + k]}}, conditions);
  return conditions;
}

template <class T>
void check_symmetry(const std::vector<SymmetryCondition>& conditions,
                    const std::vector<Factors>& terms, const std::vector<T>& coefficients) {
  using Real = decltype(std::abs(T()));
  for (const SymmetryCondition& condition : conditions) {
    T total = 0;
    Real scale = 0;
    for (const auto& [term, sign] : condition.signed_terms) {
      total += static_cast<Real>(sign) * coefficients[term];
      scale += std::abs(coefficients[term]);
    }
    if (std::abs(total) > 4 * std::numeric_limits<Real>::epsilon() * scale) {
      const auto& [first, second, sign] = condition.exchange;
      fail("the left side is ", sign < 0 ? "anti" : "", "symmetric in '", first, "' and '", second,
           "', but the term ", describe(terms[condition.signed_terms[0].first]), " is not");
    }
  }
}

}  // namespace hta::detail
