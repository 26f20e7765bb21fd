#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "hta/tensor/block_layout.hpp"

namespace hta::detail {

/// A tensor in a statement, as the planner sees it.
struct Labelled {
  LayoutPointer layout;
  std::string labels;
  int slot = 0;  ///< Equal for equal tensors.
};

/// A product of tensors.
using Factors = std::vector<Labelled>;

/// A number for each label, such as the block that the label is in.
class ByLabel {
 public:
  int& operator[](char label) { return values_[static_cast<unsigned char>(label)]; }

  void set(std::string_view labels, const AxisValues& values) {
    for (std::size_t d = 0; d < labels.size(); ++d) (*this)[labels[d]] = values[d];
  }

  AxisValues get(std::string_view labels) {
    AxisValues values{};
    for (std::size_t d = 0; d < labels.size(); ++d) values[d] = (*this)[labels[d]];
    return values;
  }

 private:
  std::array<int, 128> values_{};
};

inline bool has(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

/// The distinct labels of `labels` that are in `among`, or that are not.
inline std::string select_labels(std::string_view labels, std::string_view among, bool inside) {
  std::string result;
  for (const char label : labels) {
    if (has(among, label) == inside && !has(result, label)) result += label;
  }
  return result;
}

inline std::string labels_in(std::string_view labels, std::string_view among) {
  return select_labels(labels, among, true);
}

inline std::string labels_not_in(std::string_view labels, std::string_view among) {
  return select_labels(labels, among, false);
}

inline std::string all_labels(const Factors& factors) {
  std::string result;
  for (const Labelled& factor : factors) result += factor.labels;
  return result;
}

/// The spaces of labels, each of which some factor has.
inline std::vector<Space> spaces_of(std::string_view labels, const Factors& factors) {
  std::vector<Space> spaces;
  for (const char label : labels) {
    const Labelled& holder = *std::find_if(factors.begin(), factors.end(),
                                           [&](const Labelled& x) { return has(x.labels, label); });
    spaces.push_back(holder.layout->spaces()[holder.labels.find(label)]);
  }
  return spaces;
}

/// The step through a source for each of the `walked` labels; a repeated label walks a diagonal.
inline AxisValues label_strides(std::string_view walked, std::string_view labels,
                                const AxisValues& strides) {
  AxisValues result{};
  for (std::size_t d = 0; d < labels.size(); ++d) result[walked.find(labels[d])] += strides[d];
  return result;
}

/// The factor by which exchanging two labels multiplies the tensor, or 0 if there is none.
inline int exchange_sign(const Labelled& tensor, char first, char second) {
  const std::string& labels = tensor.labels;
  for (const char label : {first, second}) {
    if (std::count(labels.begin(), labels.end(), label) != 1) return 0;
  }
  const auto named = [&](int axis) { return labels[axis] == first || labels[axis] == second; };
  const auto has_both = [&](const AxisSets& sets) {
    return std::any_of(sets.begin(), sets.end(), [&](const std::vector<int>& set) {
      return std::count_if(set.begin(), set.end(), named) == 2;
    });
  };
  const TensorOptions& options = tensor.layout->options();
  return int{has_both(options.symmetric)} - int{has_both(options.antisymmetric)};
}

/// A term as messages show it: ("ijae") * ("be").
inline std::string describe(const Factors& factors) {
  std::string result;
  for (const Labelled& factor : factors) {
    result += text(result.empty() ? "" : " * ", "(\"", factor.labels, "\")");
  }
  return result;
}

[[noreturn]] inline void fail_forbidden_block(const Factors& term, const Labelled& target,
                                              const AxisValues& block) {
  std::string place;
  for (int d = 0; d < target.layout->dims(); ++d) {
    const Space::Block& part = target.layout->spaces()[d].blocks()[block[d]];
    place += text(d > 0 ? ", '" : "'", target.labels[d], "' has spin ", part.spin, " and irrep ",
                  part.irrep);
  }
  fail("the term ", describe(term), " has a block that the symmetry of ", describe({target}),
       " forbids: ", place);
}

/// Numbers distinct values in order of first appearance.
template <class Value>
int position_in(std::vector<Value>& list, const Value& value) {
  const auto found = std::find(list.rbegin(), list.rend(), value);
  if (found != list.rend()) return static_cast<int>(list.rend() - found) - 1;
  list.push_back(value);
  return static_cast<int>(list.size()) - 1;
}

}  // namespace hta::detail
