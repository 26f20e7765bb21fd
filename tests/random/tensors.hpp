#pragma once

// Small tensors, each paired with its model.

#include <algorithm>
#include <array>
#include <cmath>
#include <hta/tensor.hpp>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <variant>
#include <vector>

#include "program.hpp"
#include "tensor_model.hpp"
#include "trials.hpp"

namespace random_test {

/// Tensors over two random spaces, with or without spin, irreps and symmetries, and their models.
class Tensors {
 public:
  explicit Tensors(ProgramState& program) : p_(program) {
    const bool spin = p_.script.one_in(3), irreps = p_.script.one_in(3);
    closed_shell_ = spin && p_.script.one_in(2);
    symmetry_ = static_cast<Symmetry>(p_.script.between(none, pairs));
    p_.script.note(
        text("tensors f(ab), x(ai), y(ai), t(abij), r(abij), w(abcd)",
             std::array{"", ", antisymmetric", ", symmetric", ", pair-symmetric"}[symmetry_],
             closed_shell_ ? ", closed" : ""));
    const hta::Space a = draw_space(0, spin, irreps), i = draw_space(1, spin, irreps);
    add<2>("fab", {a, a});
    for (const char* name : {"xai", "yai"}) add<2>(name, {a, i});
    for (const char* name : {"tabij", "rabij"}) add<4>(name, {a, a, i, i});
    add<4>("wabcd", {a, a, a, a});
  }

  /// `kind` is 0 for =, 1 for += and 2 for -=.
  void run(const model::Formula& formula, index_t kind) {
    Entry& target = entries_.at(formula.left[0]);
    const std::string left = formula.left.substr(1);
    model::Values values = target.values;
    if (kind == 0) std::fill(values.data.begin(), values.data.end(), 0);
    std::string name = formula.left + std::array{" =", " +=", " -="}[kind];
    if (formula.symmetrized) name += " with the left side's symmetry";
    Sum sum;
    for (const model::Term& term : formula.terms) {
      name += text(" + ", term.scale);
      std::vector<model::Labelled> factors;
      Sum product;
      for (const std::string& factor : term.factors) {
        name += ' ' + factor;
        product = factors.empty() ? labelled(factor) : product * labelled(factor);
        factors.push_back({&entries_.at(factor[0]).values, factor.substr(1)});
      }
      sum = sum + static_cast<double>(term.scale) * product;
      const double scale = kind == 2 ? -term.scale : term.scale;
      model::add_product(spaces_, values, left, scale, factors);
      for (const Image& image : images(formula.symmetrized))
        model::add_product(spaces_, values, image.labels, image.sign * scale, factors);
    }
    p_.script.note(name + ';');
    if (formula.symmetrized) sum = symmetrized(sum);
    target.values = values;
    const auto assign = [&](auto& tensor) {
      if (kind == 0) tensor(left) = sum;
      if (kind == 1) tensor(left) += sum;
      if (kind == 2) tensor(left) -= sum;
      check_and_shrink(tensor, target.values, name);
    };
    std::visit(assign, target.tensor);
  }

  /// Takes x from one of the program's matrices, and gives f x to another.
  void exchange_with_arrays() {
    if (closed_shell_) return;  // A matrix lacks that symmetry.
    Entry &x = entries_.at('x'), &y = entries_.at('y');
    const auto from = p_.pool<2>().source(x.values.shape);
    const auto to = p_.pool<2>().target(x.values.shape);
    p_.script.note(
        text("generate(x, ", from.name, "); yai = fab xbi; ", to.name, " = to_array(y);"));
    const model::Values source = from.model.read();
    x.values = model::tabulate(
        source.shape, [&](const Point& i) { return spaces_.allows("ai", i) ? source[i] : 0; });
    y.values.data.assign(y.values.data.size(), 0);
    model::add_product(spaces_, y.values, "ai", 1,
                       {{&entries_.at('f').values, "ab"}, {&x.values, "bi"}});
    const auto nonzero = [](double value) { return value != 0; };
    perform(p_, to, from, std::any_of(y.values.data.begin(), y.values.data.end(), nonzero), [&] {
      hta::generate(
          std::get<0>(x.tensor), [](hta::Index<2>, double value) { return value; }, *from);
      std::get<0>(y.tensor)("ai") = labelled("fab") * labelled("xbi");
      *to = hta::to_array(std::get<0>(y.tensor));
    });
    p_.assigned(to, [&](const Point& i) { return y.values[i]; });
    check_and_shrink(std::get<0>(y.tensor), y.values, "y, from an array");
  }

  /// The next round has the same layouts in other storage.
  void swap_twins() {
    p_.script.note("x and y trade names, as do t and r;");
    for (const char* pair : {"xy", "tr"}) {
      auto first = entries_.extract(pair[0]), second = entries_.extract(pair[1]);
      std::swap(first.key(), second.key());
      entries_.insert(std::move(first));
      entries_.insert(std::move(second));
    }
  }

 private:
  using Sum = decltype(2.0 * std::declval<hta::Tensor<double, 2>&>()("ab"));

  enum Symmetry { none, antisymmetric, symmetric, pairs };

  struct Image {
    std::string labels;
    int sign;
  };

  /// The other orders of "abij" that the symmetry relates.
  std::vector<Image> images(bool wanted) const {
    if (!wanted || symmetry_ == none) return {};
    if (symmetry_ == pairs) return {{"baji", 1}};
    const int sign = symmetry_ == symmetric ? 1 : -1;
    return {{"baij", sign}, {"abji", sign}, {"baji", 1}};
  }

  Sum symmetrized(const Sum& x) const {
    if (symmetry_ == antisymmetric) return hta::antisymmetrize("ab", hta::antisymmetrize("ij", x));
    if (symmetry_ == symmetric) return hta::symmetrize("ab", hta::symmetrize("ij", x));
    return symmetry_ == pairs ? hta::symmetrize("ai", "bj", x) : x;
  }

  struct Entry {
    std::variant<hta::Tensor<double, 2>, hta::Tensor<double, 4>> tensor;
    model::Values values;
  };

  /// At most six indices, in blocks that may be empty.
  hta::Space draw_space(int number, bool spin, bool irreps) {
    std::vector<hta::Space::Block> blocks;
    index_t room = (number == 0 ? 6 : 4) / (spin ? 2 : 1);
    for (index_t count = p_.script.between(1, 3); count > 0; --count) {
      const index_t size = p_.script.one_in(20) ? 0 : std::min(p_.script.between(1, 3), room);
      blocks.push_back({size, spin ? 1 : 0, irreps && p_.script.one_in(2) ? 1 : 0});
      room -= size;
    }
    for (std::size_t k = 0, count = spin ? blocks.size() : 0; k < count; ++k) {
      blocks.push_back({blocks[k].size, -1, blocks[k].irrep});
    }
    std::string line = text(number == 0 ? 'a' : 'i', " has blocks of size, spin and irrep");
    std::map<int, index_t> counts;
    for (const hta::Space::Block& block : blocks) {
      line += text(" {", block.size, ", ", block.spin, ", ", block.irrep, '}');
      for (index_t k = 0; k < block.size; ++k) {
        spaces_.orbitals[number].push_back({block.spin, block.irrep, counts[block.spin]++});
      }
    }
    p_.script.note(line);
    return hta::Space(blocks);
  }

  /// Values that have the tensor's symmetries.
  model::Values draw_values(const std::string& labels) {
    const index_t salt = p_.script.between(0, 1000) + p_.script.value_shift;
    const auto value = [&](const Point& i) {
      Point key = i;
      for (std::size_t d = 0; closed_shell_ && d < labels.size(); ++d) {
        const model::Orbital& orbital = spaces_.of(labels[d])[i[d]];
        key[d] = 2 * orbital.spatial + (orbital.spin == spaces_.of(labels[0])[i[0]].spin ? 1 : 0);
      }
      return spaces_.allows(labels, i) ? pattern(key, salt) : 0;
    };
    return model::tabulate(spaces_.shape(labels), [&](const Point& i) {
      double total = value(i);
      for (const auto& [order, sign] : images(labels.size() == 4)) {
        const int first = order[0] - 'a', second = order[2] - 'i';
        total += sign * value({i[first], i[1 - first], i[2 + second], i[3 - second]});
      }
      return total;
    });
  }

  template <int N>
  void add(const std::string& name, const std::array<hta::Space, N>& spaces) {
    hta::TensorOptions options{.closed_shell = closed_shell_};
    if (N == 4 && symmetry_ == antisymmetric) options.antisymmetric = {{0, 1}, {2, 3}};
    if (N == 4 && symmetry_ == symmetric) options.symmetric = {{0, 1}, {2, 3}};
    options.pair_symmetric = N == 4 && symmetry_ == pairs;
    hta::Tensor<double, N> tensor(p_.ctx, spaces, options);
    const auto values = std::make_shared<const model::Values>(draw_values(name.substr(1)));
    hta::generate(tensor, hta::async([values](hta::Index<N> i) { return (*values)[to_point(i)]; }));
    entries_.emplace(name[0], Entry{std::move(tensor), *values});
  }

  Sum labelled(const std::string& factor) {
    return std::visit([&](auto& tensor) -> Sum { return tensor(factor.substr(1)); },
                      entries_.at(factor[0]).tensor);
  }

  /// fmod is odd, so it keeps antisymmetry.
  template <int N>
  void check_and_shrink(hta::Tensor<double, N>& tensor, model::Values& values,
                        const std::string& name) {
    std::vector<double>& data = values.data;
    p_.expect(hta::to_array(tensor), data, name);
    if (std::any_of(data.begin(), data.end(), [](double x) { return std::abs(x) > 1000; })) {
      hta::generate(
          tensor, [](hta::Index<N>, double x) { return std::fmod(x, 97); }, tensor);
      for (double& x : data) x = std::fmod(x, 97);
    }
    const double squares = std::inner_product(data.begin(), data.end(), data.begin(), 0.0);
    p_.expect(hta::dot(tensor, tensor), squares, "the sum of squares after " + name);
  }

  ProgramState& p_;
  bool closed_shell_ = false;
  Symmetry symmetry_ = none;
  model::Spaces spaces_;
  std::map<char, Entry> entries_;
};

}  // namespace random_test
