#pragma once

#include <limits>
#include <string>

// What the processes of an MPI job settle outside the library, so that it neither counts as the
// program's traffic nor needs a working context. Without MPI, this process is the whole job.
// Call these only when every rank is sure to come: after `ctx.wait()`, or with the context closed.

namespace example {

double job_sum(double value);
double job_max(double value);
int ranks_on_this_machine();

struct Failure {
  int exit_code = 0;
  std::string cause;
  double time = std::numeric_limits<double>::infinity();
};

/// Gives every rank the earliest failure: when one rank fails alone, the others only learn that it
/// has left.
void agree(Failure& failure);

}  // namespace example
