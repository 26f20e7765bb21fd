#pragma once

#include <cmath>
#include <hta/hta.hpp>
#include <string>
#include <vector>

#include "model.hpp"
#include "operands.hpp"
#include "script.hpp"

namespace random_test {

/// One random program in progress. Values are small integers, so every result is exact.
template <int N>
struct Program {
  struct Pending {
    hta::Future<double> value;
    double wanted;
    std::string name;
  };

  Program(hta::Context& context, Script& choices)
      : ctx(context), script(choices), operands(context, choices) {}

  /// Records in the model that `target` became `value(i)`, and keeps the values small.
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

  void compare_everything() {
    for (const auto& each : doomed) {
      script.check(meets_fault([&] { each.get(); }), "a failure did not reach its sum");
    }
    for (const Pending& each : pending) script.check(each.value.get(), each.wanted, each.name);
    for (const auto& entry : operands.entries()) compare(Operands<N>::whole(*entry));
    wait();
  }

  hta::Context& ctx;
  Script& script;
  Operands<N> operands;
  std::vector<Pending> pending;
  std::vector<hta::Future<double>> doomed;
  bool failed = false;
};

}  // namespace random_test
