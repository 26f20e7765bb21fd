#pragma once

#include <exception>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/runtime/arguments.hpp"
#include "hta/runtime/call.hpp"
#include "hta/runtime/preserver.hpp"
#include "hta/runtime/statement.hpp"

// Containment domains: preserve, run, check, and restore.

namespace hta::detail {

class Domain {
 public:
  Domain(Runtime& runtime, std::span<const Contained> arrays) : runtime_(runtime) {
    arrays_.append(arrays.data(), arrays.data() + arrays.size());
    for (const Contained& array : arrays_) {
      if (&runtime_of(array.view) != &runtime)
        fail("contain() was given an array of another context");
    }
    // Not `wait`, which would free the memory that the last domain left for this one. The
    // preservers come first, so that every rank is inside the domain once the ranks have agreed.
    for (const Contained& array : arrays_)
      preservers_.list.push_back(Owned<Preserver>(new Preserver(array.view)));
    int& depth = runtime.attachment<Depth>().value;
    if (const Poison earlier = runtime.agree(plain_wait).poison) throw TaskError(earlier->message);
    level_ = ++depth;
  }

  Domain(const Domain&) = delete;
  Domain& operator=(const Domain&) = delete;

  ~Domain() {
    if (runtime_.open()) --runtime_.attachment<Depth>().value;
  }

  /// `attempt` runs the body and returns what the check says.
  void run(int retries, FunctionRef<bool()> attempt) {
    for (int attempts = 1;; ++attempts) {
      // A rank that has no memory to restore must stay in the domain, where the others await it.
      try_once([&] {
        if (attempts > 1) as_call(runtime_, "contain()", [&] { restore(); });
        return attempt();
      });
      Verdict verdict = runtime_.agree(level_);
      const Poison poison = verdict.poison;
      // Ranks that are still inside the body have just been told to leave it.
      while (verdict.lowest == level_ && verdict.highest > level_) verdict = runtime_.agree(level_);
      if (!poison) return;
      // Others have left the program or an enclosing domain, so nobody can retry this one.
      if (verdict.lowest < level_) throw TaskError(poison->message);
      if (attempts > retries) {
        as_call(runtime_, "contain()", [&] { restore(); });
        throw TaskError(text("contain() gave up after ", attempts,
                             attempts == 1 ? " attempt: " : " attempts: ", poison->message));
      }
    }
  }

 private:
  struct Depth {
    int value = 0;
  };

  /// They end in reverse, as the runtime's list of guards needs.
  struct Preservers {
    ~Preservers() {
      while (!list.empty()) list.pop_back();
    }
    List<Owned<Preserver>> list;
  };

  /// Whatever goes wrong on this rank becomes a failure that all ranks will learn of.
  void try_once(FunctionRef<bool()> attempt) {
    try {
      if (!attempt() && !runtime_.dry()) fail("the check failed");
    } catch (...) {
      // An alarm is the effect of another rank's failure, which is the one to report.
      runtime_.failures().raise_current(
          "contain", runtime_.stopped() ? never : runtime_.position().statement + 1);
    }
  }

  void restore() {
    for (const auto& preserver : preservers_.list) preserver->restore();
    // Swaps among the named arrays are undone; an array swapped with another gets the values.
    for (const Contained& array : arrays_) {
      for (const Contained& other : arrays_) {
        if (array.handle != nullptr && other.handle != nullptr && *other.handle &&
            other.handle->array() == array.view.array()) {
          std::swap(*array.handle, *other.handle);
        }
      }
    }
    for (Contained& array : arrays_) {
      if (array.handle == nullptr || (*array.handle && array.handle->array() == array.view.array()))
        continue;
      if (!*array.handle || array.handle->mapping().shape != array.view.mapping().shape) {
        fail(
            "contain() cannot restore an array that its body moved, or swapped with one of another "
            "shape; name both");
      }
      copy_values(*array.handle, array.view);
    }
  }

  Runtime& runtime_;
  List<Contained> arrays_;
  Preservers preservers_;
  int level_ = 0;
};

[[gnu::cold]] HTA_ENTRY void run_contained(Runtime& runtime, std::span<const Contained> arrays,
                                           int retries, FunctionRef<bool()> attempt) {
  const Turn turn(runtime, "contain()");
  as_call(runtime, "contain()", [&] { return Domain(runtime, arrays); }).run(retries, attempt);
}

}  // namespace hta::detail
