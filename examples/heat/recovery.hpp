#pragma once

#include <algorithm>
#include <hta/hdf5.hpp>
#include <stdexcept>

#include "common/checkpoints.hpp"
#include "common/program.hpp"

namespace heat {

/// The two defences against faults: checkpoints outlast the process, and a containment domain
/// repeats steps that failed within it.
class Recovery {
 public:
  explicit Recovery(example::Program& program) : checkpoints_(program, 100, "steps") {
    program.option("--contain", contain_, "Run every N steps in a domain that retries them");
  }

  /// Loads U from the checkpoint if there is one, and returns the steps that it has had.
  template <class Kernel, class Grid>
  hta::index_t restart(Grid& U, hta::index_t steps) const {
    if (!checkpoints_.exists(U.context())) return 0;
    hta::index_t done = 0;
    double face = 0;
    hta::load(checkpoints_.path(), "u", U, "step", done, "face", face);
    if (face != Kernel::face)
      throw std::invalid_argument(checkpoints_.path() + " is of another --kernel");
    if (done < 0 || done > steps) {
      throw std::invalid_argument(checkpoints_.path() + " is at step " + std::to_string(done) +
                                  ", outside --steps");
    }
    return done;
  }

  /// Takes U from step `done` to `steps`, by calls of `advance(first_step, count)`.
  template <class Kernel, class Grid>
  void run(Grid& U, hta::index_t done, hta::index_t steps, const auto& advance) const {
    while (done < steps) {
      hta::index_t count = checkpoints_.until_due(done, steps - done);
      if (contain_ > 0) {
        count = std::min(count, contain_);
        hta::contain(
            U.context(), {.retries = 3}, [&] { advance(done, count); }, [] { return true; },
            hta::inout(U));
      } else {
        advance(done, count);
      }
      done += count;
      if (checkpoints_.due(done)) {
        hta::save(checkpoints_.path(), "u", U, "step", done, "face", Kernel::face);
      }
    }
  }

 private:
  example::Checkpoints checkpoints_;
  hta::index_t contain_ = 0;
};

}  // namespace heat
