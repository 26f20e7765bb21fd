#pragma once

#include <bit>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hta/tensor/product_plan.hpp"
#include "hta/tensor/statement_check.hpp"

namespace hta::detail {

inline double dense_size(std::string_view labels, const Factors& factors) {
  double size = 1;
  for (const Space& space : spaces_of(labels, factors)) size *= static_cast<double>(space.size());
  return size;
}

/// The cheapest way to multiply a term's factors in pairs. Sets of factors are bit masks.
class ProductOrder {
 public:
  ProductOrder(Factors factors, std::string free)
      : factors_(std::move(factors)), free_(std::move(free)), splits_(whole() + 1) {
    constexpr double impossible = std::numeric_limits<double>::infinity();
    std::vector<double> costs(whole() + 1);
    for (unsigned set = 1; set <= whole(); ++set) {
      if (std::has_single_bit(set)) continue;
      costs[set] = impossible;
      if (kept(set).size() > max_tensor_dims) continue;
      for (unsigned part = (set - 1) & set; part > set - part; part = (part - 1) & set) {
        const std::string loops = labels_not_in(kept(part) + kept(set - part), "");
        const double cost = costs[part] + costs[set - part] + dense_size(loops, factors_) +
                            dense_size(kept(set), factors_);
        if (cost >= costs[set]) continue;
        costs[set] = cost;
        splits_[set] = part;
      }
    }
    if (costs[whole()] == impossible) {
      fail("every order of the term ", describe(factors_), " needs a tensor of more than ",
           max_tensor_dims, " indices");
    }
  }

  unsigned whole() const { return (1U << factors_.size()) - 1; }
  const Labelled& factor(unsigned single) const { return factors_[std::countr_zero(single)]; }
  /// One of the two sets that are multiplied to give `set`.
  unsigned split(unsigned set) const { return splits_[set]; }

  /// The labels of a set that the left side or the other factors have too.
  std::string kept(unsigned set) const {
    std::string inside;
    std::string outside = free_;
    for (std::size_t f = 0; f < factors_.size(); ++f) {
      ((set >> f & 1) != 0 ? inside : outside) += factors_[f].labels;
    }
    return labels_in(inside, outside);
  }

 private:
  Factors factors_;
  std::string free_;
  std::vector<unsigned> splits_;
};

/// Adds to the tensor in slot `target`: first the copies, which may start it from zero.
struct PlanStep {
  int target = 0;
  Rounds<CopyTask> copies;
  ContractionPlan product;
};

/// All that a statement does, whatever its coefficients and the tensors' values. Slot 0 is
/// the left side, the next slots are the right side's tensors, and the intermediates come last. The
/// coefficient after the last term's is 1.
struct StatementPlan {
  std::vector<SymmetryCondition> conditions;
  std::vector<LayoutPointer> intermediates;
  std::vector<PlanStep> steps;
  Labelled target;
  std::vector<Factors> terms;
};

class StatementPlanner {
 public:
  /// `slots` counts the left side and the distinct tensors of the right side.
  StatementPlanner(const Labelled& target, const std::vector<Factors>& terms, int slots,
                   const PlanRanks& ranks, const JobSize& size)
      : slots_(slots), ranks_(ranks), size_(size) {
    plan_.target = target;
    plan_.terms = terms;
  }

  /// The first step has the left side's copy tasks.
  StatementPlan plan() && {
    for (const Factors& term : plan_.terms) check_term(plan_.target, term);
    plan_.conditions = symmetry_conditions(plan_.target, plan_.terms);
    std::vector<CopyTerm> copies;
    for (int t = 0; t < unit_term(); ++t) {
      if (plan_.terms[t].size() == 1) copies.push_back({plan_.terms[t][0], t});
    }
    plan_.steps.push_back({0, plan_copy(plan_.target, copies, ranks_), {}});
    for (const std::vector<ProductUse>& uses : shared_products()) {
      const ProductOrder order(plan_.terms[uses[0].term], plan_.target.labels);
      const auto [left, right] = operands(order, order.whole());
      plan_.steps.push_back({0, {}, plan_product(left, right, plan_.target, uses)});
    }
    return std::move(plan_);
  }

 private:
  int unit_term() const { return static_cast<int>(plan_.terms.size()); }

  /// Terms that differ only in the names of their labels, as those of `antisymmetrize` do, are one
  /// product that is added several times.
  std::vector<std::vector<ProductUse>> shared_products() const {
    std::vector<std::vector<ProductUse>> products;
    std::map<std::string, std::size_t> product_of;
    for (int t = 0; t < unit_term(); ++t) {
      if (plan_.terms[t].size() == 1) continue;
      const std::string names = labels_not_in(all_labels(plan_.terms[t]), "");
      std::string pattern;
      for (const Labelled& factor : plan_.terms[t]) {
        pattern += text('|', factor.slot);
        for (const char label : factor.labels) {
          pattern += text(has(plan_.target.labels, label) ? ',' : '+', names.find(label));
        }
      }
      const auto [entry, added] = product_of.try_emplace(pattern, products.size());
      if (added) products.emplace_back();
      std::vector<ProductUse>& uses = products[entry->second];
      const std::string first =
          labels_not_in(all_labels(plan_.terms[added ? t : uses[0].term]), "");
      uses.push_back({plan_.target.labels, t, 1});
      for (char& label : uses.back().labels) label = first[names.find(label)];
    }
    return products;
  }

  /// The two tensors whose product is `set`, the larger first.
  std::pair<Labelled, Labelled> operands(const ProductOrder& order, unsigned set) {
    Labelled left = evaluate(order, set - order.split(set));
    Labelled right = evaluate(order, order.split(set));
    if (dense_size(left.labels, {left}) < dense_size(right.labels, {right})) std::swap(left, right);
    return {left, right};
  }

  /// A tensor that holds the product of a set of factors, summed over what no other factor has.
  Labelled evaluate(const ProductOrder& order, unsigned set) {
    const std::string kept = order.kept(set);
    if (std::has_single_bit(set)) {
      const Labelled& factor = order.factor(set);
      if (labels_not_in(factor.labels, kept).empty()) return factor;
      Labelled sum = add_intermediate({factor, {declared_layout({}, {}), ""}, kept});
      plan_.steps.push_back({sum.slot, plan_copy(sum, {{factor, unit_term()}}, ranks_), {}});
      return sum;
    }
    const auto [left, right] = operands(order, set);
    Labelled product = add_intermediate({left, right, kept});
    plan_.steps.push_back(
        {product.slot, {}, plan_product(left, right, product, {{product.labels, unit_term(), 1}})});
    return product;
  }

  Labelled add_intermediate(const ProductShape& shape) {
    Labelled result = shape.result(slots_ + static_cast<int>(plan_.intermediates.size()));
    plan_.intermediates.push_back(result.layout);
    return result;
  }

  ContractionPlan plan_product(const Labelled& left, const Labelled& right, const Labelled& target,
                               const std::vector<ProductUse>& uses) {
    ContractionPlan plan =
        ContractionPlanner(left, right, target, uses, ranks_).plan(size_, next_rank_);
    // The next product starts with the ranks that this one leaves idle.
    const int busy = static_cast<int>(plan.ranks.size());
    next_rank_ = (next_rank_ + (busy < ranks_.count ? busy : 1)) % ranks_.count;
    return plan;
  }

  int slots_;
  PlanRanks ranks_;
  JobSize size_;
  int next_rank_ = 1;
  StatementPlan plan_;
};

}  // namespace hta::detail
