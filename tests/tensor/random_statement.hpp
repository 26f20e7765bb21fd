#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "dense.hpp"

/// target(labels) = or += a product of one to four tensors, drawn from a seed and given the
/// target's symmetry.
class RandomStatement {
 public:
  explicit RandomStatement(unsigned seed) : random_(seed), style_(static_cast<Style>(seed % 4)) {
    do {
      draw_labels();
    } while (!is_small());
    for (const std::string& labels : factor_labels_) factors_.push_back(draw_tensor(labels));
    target_.emplace(draw_tensor(target_labels_));
    adds_ = pick(2) == 0;
    job_size_ = {.side = 1 + pick(12), .depth = 1 + pick(24)};
    limits_ = {.reuse_bytes = pick(3) * pick(4000), .transit_bytes = pick(2) * pick(1 << 16)};
    compute_expected();
  }

  std::string description() const {
    std::string text = target_labels_ + (adds_ ? " +=" : " =");
    for (const std::string& labels : factor_labels_) text += " " + labels;
    return text;
  }

  /// Collective. Only a wild statement may be refused, and one whose result breaks the target's
  /// symmetry must be.
  bool holds(hta::Context& ctx) const {
    hta::detail::tensor_context(runtime_of(ctx)).job_size = job_size_;
    hta::set_tensor_limits(ctx, limits_);
    std::vector<dense::Uploaded> factors;
    for (const dense::Tensor& factor : factors_) factors.push_back(dense::upload_any(ctx, factor));
    hta::detail::TensorSum<double> sum = 2.0 * factors[0].at(factor_labels_[0]);
    for (std::size_t f = 1; f < factors.size(); ++f) sum = sum * factors[f].at(factor_labels_[f]);
    if (target_labels_.empty()) return hta::sum(sum + sum).get() == expected_[0];
    sum = symmetrized(sum);
    const dense::Uploaded target = dense::upload_any(ctx, *target_);
    try {
      adds_ ? target.at(target_labels_) += sum : target.at(target_labels_) = sum;
    } catch (const hta::Error&) {
      return target.gather() == target_->values && style_ == wild;
    }
    // Again, now from what the first statement kept.
    target.at(target_labels_) -= -sum;
    return target.gather() == expected_;
  }

 private:
  /// Plain spaces with any labels; diagrams, which conserve spin and irrep; or any labels on spaces
  /// with symmetry.
  enum Style { plain, open_diagram, closed_diagram, wild };

  using Sum = hta::detail::TensorSum<double>;

  Sum symmetrized(Sum sum) const {
    const auto labels = [&](const std::vector<int>& axes) {
      std::string result;
      for (const int axis : axes) result += target_labels_[axis];
      return result;
    };
    const hta::TensorOptions& options = target_->options;
    for (const auto& axes : options.antisymmetric) sum = hta::antisymmetrize(labels(axes), sum);
    for (const auto& axes : options.symmetric) sum = hta::symmetrize(labels(axes), sum);
    const int half = options.pair_symmetric ? static_cast<int>(target_labels_.size()) / 2 : 0;
    for (int last = 1; last < half; ++last) {
      const Sum old = sum;
      for (int k = 0; k < last; ++k)
        sum = sum + hta::symmetrize(labels({k, half + k}), labels({last, half + last}), old) - old;
    }
    return sum;
  }

  int pick(int count) { return static_cast<int>(random_() % count); }

  hta::Space draw_space(bool with_spin) {
    std::vector<hta::Space::Block> blocks(1 + pick(with_spin ? 2 : 3));
    for (hta::Space::Block& block : blocks) {
      block = {1 + pick(with_spin ? 2 : 3), with_spin ? 1 : 0,
               style_ == plain ? 0 : pick(2) * pick(4)};
    }
    if (blocks.size() == 1 && pick(2) == 0) blocks[0].size = 3;
    for (hta::Space::Block twin : std::vector(blocks)) {
      twin.spin = -1;
      if (with_spin) blocks.push_back(twin);
    }
    return hta::Space(blocks);
  }

  void draw_labels() {
    const bool diagram = style_ == open_diagram || style_ == closed_diagram;
    const bool with_spin = diagram || (style_ == wild && pick(2) == 0);
    const hta::Space spaces[2] = {draw_space(with_spin), draw_space(with_spin)};
    space_of_.clear();
    for (char label = 'a'; label <= 'z'; ++label) space_of_.emplace(label, spaces[pick(3) / 2]);
    factor_labels_.assign(pick(2) == 0 ? 2 : 1 + pick(4), "");
    diagram ? draw_diagram() : draw_einsum();
  }

  void draw_einsum() {
    const int letters = 2 + pick(6);
    target_labels_.clear();
    for (std::string& labels : factor_labels_) {
      labels.resize(1 + pick(4));
      for (char& label : labels) label = static_cast<char>('a' + pick(letters));
    }
    for (const char label : used_labels()) target_labels_.append(pick(2), label);
    std::shuffle(target_labels_.begin(), target_labels_.end(), random_);
  }

  /// A summed label stands once in a first half and once in a second half.
  void draw_diagram() {
    std::vector<char*> halves[2];
    for (std::string& labels : factor_labels_) {
      labels.resize(pick(8) == 0 ? 6 : 2 + 2 * pick(2));
      for (std::size_t d = 0; d < labels.size(); ++d)
        halves[2 * d / labels.size()].push_back(&labels[d]);
    }
    const int count = static_cast<int>(halves[0].size());
    const int free = pick(std::min(count, 3) + 1);
    target_labels_.clear();
    for (int half = 0; half < 2; ++half) {
      std::shuffle(halves[half].begin(), halves[half].end(), random_);
      for (int k = 0; k < count; ++k) {
        *halves[half][k] = static_cast<char>(k < free ? 'a' + 3 * half + k : 'g' + k);
        if (k < free) target_labels_ += *halves[half][k];
      }
    }
  }

  std::string used_labels() const {
    std::string used;
    for (const std::string& labels : factor_labels_) used += labels;
    std::sort(used.begin(), used.end());
    used.erase(std::unique(used.begin(), used.end()), used.end());
    return used;
  }

  bool is_small() const {
    double loops = 1;
    for (const char label : used_labels()) loops *= static_cast<double>(space_of_.at(label).size());
    bool small = loops <= 20000 && target_labels_.size() <= 6;
    for (const std::string& labels : factor_labels_) {
      double size = 1;
      for (const char label : labels) size *= static_cast<double>(space_of_.at(label).size());
      small = small && size <= 5000;
    }
    return small && (factor_labels_.size() <= 2 || used_labels().size() <= 6);
  }

  dense::Tensor draw_tensor(const std::string& labels) {
    std::vector<hta::Space> spaces;
    for (const char label : labels) spaces.push_back(space_of_.at(label));
    hta::TensorOptions options;
    options.closed_shell = style_ == closed_diagram || (style_ == wild && pick(4) > 0);
    const int rank = static_cast<int>(labels.size());
    options.pair_symmetric = rank >= 4 && rank % 2 == 0 && pick(2) == 0;
    for (int d = 0; options.pair_symmetric && d < rank; ++d)
      options.pair_symmetric = spaces[d] == spaces[2 * d < rank ? 0 : rank - 1];
    std::vector<bool> taken(rank, options.pair_symmetric);
    for (int first = 0; first < rank; ++first) {
      std::vector<int> axes{first};
      for (int d = first + 1; d < rank && !taken[first]; ++d) {
        const bool one_half = style_ == plain || (d < rank / 2) == (first < rank / 2);
        if (taken[d] || spaces[d] != spaces[first] || !one_half || pick(3) == 0) continue;
        taken[d] = true;
        axes.push_back(d);
      }
      if (axes.size() > 1)
        (pick(4) < symmetric_share_ ? options.symmetric : options.antisymmetric).push_back(axes);
    }
    return dense::Tensor(spaces, options).randomize(random_);
  }

  void compute_expected() {
    std::vector<dense::Factor> factors;
    for (std::size_t f = 0; f < factors_.size(); ++f)
      factors.push_back({&factors_[f], factor_labels_[f]});
    dense::Tensor result(target_->spaces);
    dense::einsum(result, target_labels_, 4, factors);
    result.symmetrize(target_->options);
    expected_ = result.values;
    for (std::size_t k = 0; adds_ && !target_labels_.empty() && k < expected_.size(); ++k) {
      expected_[k] += target_->values[k];
    }
  }

  std::mt19937 random_;
  Style style_;
  int symmetric_share_ = 2 * pick(3);  ///< In quarters of the sets.
  std::map<char, hta::Space> space_of_;
  std::vector<std::string> factor_labels_;
  std::string target_labels_;
  std::vector<dense::Tensor> factors_;
  std::optional<dense::Tensor> target_;
  bool adds_ = false;
  hta::detail::JobSize job_size_;
  hta::TensorLimits limits_;
  std::vector<double> expected_;
};
