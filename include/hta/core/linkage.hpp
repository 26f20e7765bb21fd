#pragma once

// The library is headers only, unless HTA_COMPILED is defined, as the target hta::compiled does.
// Then what does not depend on the user's types is compiled once, in a source file that also
// defines HTA_COMPILING.
//
// HTA_ONCE marks a function that is defined in a header which users' files see. With the compiled
// library they call it, and generate no code for it.
//
// HTA_ENTRY marks the definition of a function of which they see only the declaration.

#if defined(HTA_COMPILING)
#define HTA_ONCE __attribute__((noinline, used)) inline
#elif defined(HTA_COMPILED) && defined(__clang__)
#define HTA_ONCE __attribute__((gnu_inline, noinline)) inline
// It asks for `extern`, which a member function cannot have.
#pragma clang diagnostic ignored "-Wgnu-inline-cpp-without-extern"
#elif defined(HTA_COMPILED)
// GCC refuses `noinline` here, but drops the body of a function that it is not to optimise.
#define HTA_ONCE __attribute__((gnu_inline, optimize("O0"))) inline
#else
#define HTA_ONCE __attribute__((noinline)) inline
#endif

#if defined(HTA_COMPILED) || defined(HTA_COMPILING)
#define HTA_ENTRY
#else
#define HTA_ENTRY __attribute__((noinline)) inline
#endif
