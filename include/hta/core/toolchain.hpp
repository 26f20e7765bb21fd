#pragma once

// What the library needs of the compiler. `#error` would be followed by thousands of others, so an
// older one is stopped by a missing header whose name is the message.

#if __cplusplus < 202002L || (defined(__clang__) ? __clang_major__ < 14 : __GNUC__ < 11)
#include <HTA needs -std=c++20, and GCC 11 or Clang 14 or later>
#endif

#include <version>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 11
#include <HTA needs the standard library of GCC 11 or later>
#endif
