#pragma once

#include <cmath>
#include <functional>
#include <hta/hta.hpp>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "model.hpp"
#include "operands.hpp"
#include "script.hpp"

namespace random_test {

/// One random program in progress. Values are small integers, so every result is exact.
struct ProgramState {
  struct Pending {
    hta::Future<double> value;
    double wanted;
    std::string name;
  };

  ProgramState(hta::Context& context, Script& choices)
      : ctx(context),
        script(choices),
        pools(Operands<1>(ctx, script), Operands<2>(ctx, script), Operands<4>(ctx, script)) {}

  template <int N>
  Operands<N>& pool() {
    return std::get<Operands<N>>(pools);
  }

  /// Records in the model that `target` became `value(i)`, and keeps the values small.
  template <int N>
  void assigned(const Operand<N>& target, const std::function<double(const Point&)>& value) {
    model::Values values = model::tabulate(target.model.shape(), value);
    const auto large = [](double x) { return std::abs(x) > 1000; };
    if (std::any_of(values.data.begin(), values.data.end(), large)) {
      script.note(text("generate(", target.name, ", x -> fmod(x, 97), itself);"));
      const auto shrink = [](hta::Index<N>, double x) { return std::fmod(x, 97); };
      hta::generate(*target, shrink, *target);
      for (double& x : values.data) x = std::fmod(x, 97);
    }
    target.model.write(values);
  }

  /// Futures are read at the end, so that they do not hold the ranks together.
  void expect(hta::Future<double> value, double wanted, const std::string& name) {
    pending.push_back({std::move(value), wanted, name});
  }

  /// Likewise for an array that no statement writes any more.
  template <class T, int N>
  void expect(hta::HTA<T, N> array, const std::vector<double>& wanted, const std::string& name) {
    const auto kept = std::make_shared<hta::HTA<T, N>>(std::move(array));
    last_checks.emplace_back([this, kept, wanted, name] {
      const std::vector<T> found = hta::gather(*kept);
      script.check(std::vector<double>(found.begin(), found.end()), wanted, name);
    });
  }

  template <int N>
  void compare(const Operand<N>& operand) {
    script.note(text("gather(", operand.name, ");"));
    script.check(hta::gather(*operand), operand.model.read().data, operand.name);
  }

  /// Throws exactly if a fault was injected since the last call.
  void wait() {
    script.note("ctx.wait();");
    const bool threw = meets_fault([&] { ctx.wait(); });
    script.check(threw == std::exchange(failed, false), "wait() misreported a failure");
  }

  static bool meets_fault(const std::function<void()>& action) {
    try {
      action();
      return false;
    } catch (const hta::TaskError& error) {
      if (!std::string(error.what()).starts_with("injected")) throw;
      return true;
    }
  }

  hta::Context& ctx;
  Script& script;
  std::tuple<Operands<1>, Operands<2>, Operands<4>> pools;
  std::vector<Pending> pending;
  std::vector<std::function<void()>> last_checks;
  std::vector<hta::Future<double>> doomed;
  bool failed = false;
  /// False inside `fuse`.
  bool may_wait = true;
  /// Adds a statement that does not wait, for an algorithm to call between its steps.
  std::function<void()> interlude;
};

/// A program whose array statements have `N` dimensions. Its algorithms use the other pools too.
template <int N>
struct Program : ProgramState {
  using ProgramState::ProgramState;

  void compare_everything() {
    for (const auto& each : doomed) {
      script.check(meets_fault([&] { each.get(); }), "a failure did not reach its sum");
    }
    for (const Pending& each : pending) script.check(each.value.get(), each.wanted, each.name);
    for (const auto& check : last_checks) check();
    const auto compare_all = [&](auto& each) {
      for (const auto& entry : each.entries()) compare(each.whole(*entry));
    };
    std::apply([&](auto&... each) { (compare_all(each), ...); }, pools);
    wait();
  }

  Operands<N>& operands = pool<N>();
};

}  // namespace random_test
