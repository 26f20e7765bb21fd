#pragma once

#include <concepts>
#include <type_traits>

namespace hta::detail {

template <class Signature>
class FunctionRef;

/// A borrowed callable: lets a function take a lambda and still be compiled once.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class F>
  requires(!std::same_as<F, FunctionRef>) FunctionRef(const F& f)
      : object_(&f), call_([](const void* object, Arguments... arguments) -> Result {
          return (*static_cast<const F*>(object))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(object_, arguments...); }

 private:
  const void* object_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace hta::detail
