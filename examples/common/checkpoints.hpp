#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <hta/hdf5.hpp>
#include <string>

#include "common/command_line.hpp"
#include "common/job.hpp"
#include "common/report.hpp"

namespace example {

/// The flags --checkpoint FILE and --checkpoint-every N. A program that uses it links hta::hdf5.
class Checkpoints {
 public:
  Checkpoints(CommandLine& arguments, std::int64_t every, const std::string& steps)
      : every_(every) {
    arguments.option("--checkpoint", path_, "Save to this HDF5 file; restart from it if it exists");
    arguments.option("--checkpoint-every", every_, "The " + steps + " between checkpoints");
    arguments.exclude("--checkpoint", "--dry-run");
  }

  const std::string& path() const { return path_; }

  /// Collective. Rank 0's view of the file system decides.
  bool exists(hta::Context& ctx) const {
    if (path_.empty()) return false;
    ctx.wait();
    bool found = false;
    Failure failure;
    try {
      found = std::filesystem::exists(path_);
    } catch (const std::filesystem::filesystem_error& error) {
      const std::string where = ctx.rank() > 0 ? format(" (on rank %d)", ctx.rank()) : "";
      failure = {.exit_code = 2, .cause = error.what() + where, .time = 0};
    }
    agree(failure);
    if (failure.exit_code != 0) throw hta::Error(failure.cause);
    return job_max(ctx.rank() == 0 && found ? 1 : 0) > 0;
  }

  /// Whether to save after `done` steps.
  bool due(std::int64_t done) const { return !path_.empty() && done % every_ == 0; }

  /// The steps from `done` to the next checkpoint, or `most` if that is less.
  std::int64_t until_due(std::int64_t done, std::int64_t most) const {
    return path_.empty() ? most : std::min(most, every_ - done % every_);
  }

 private:
  std::string path_;
  std::int64_t every_;
};

}  // namespace example
