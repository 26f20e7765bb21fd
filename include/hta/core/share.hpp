#pragma once

#include <memory>

#include "hta/core/linkage.hpp"

namespace hta::detail {

HTA_ONCE std::shared_ptr<void> share_untyped(void* object, void (*destroy)(void*)) {
  return {object, destroy};
}

/// Takes over an object that came from `new`. Unlike `std::make_shared`, it compiles no control
/// block for each type.
template <class T>
[[gnu::noinline]] std::shared_ptr<T> share(T* object) {
  return {share_untyped(object, [](void* owned) { delete static_cast<T*>(owned); }), object};
}

}  // namespace hta::detail
