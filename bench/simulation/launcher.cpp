// Runs an example's `main` once on each of the first hosts of a SimGrid platform, all in this
// process:
//   simulated-mg PLATFORM.xml RANKS [ARGUMENT...]
// The hosts are named by their ranks. This file stands in for the two that call MPI: the library's
// mpi_start.hpp and the examples' job.cpp.

// The executors below take the place of those in hta::compiled.
#ifndef HTA_COMPILED
#define HTA_COMPILED
#endif

#include <algorithm>
#include <chrono>
#include <cmath>
#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <iostream>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "common/job.hpp"
#include "node.hpp"

namespace simulation {
namespace {

struct Job {
  Node::All nodes;
  s4u::BarrierPtr barrier;
};

Job& job() {
  static Job one;
  return one;
}

const std::shared_ptr<Node>& here() {
  return job().nodes[std::stoi(s4u::this_actor::get_host()->get_name())];
}

/// Every rank's value, in no time.
template <class T>
std::vector<T> all_values(const T& own) {
  static std::vector<T> shared(job().nodes.size());
  std::vector<T> values;
  here()->off_the_clock([&] {
    shared[here()->rank()] = own;
    job().barrier->wait();
    values = shared;
    job().barrier->wait();
  });
  return values;
}

}  // namespace
}  // namespace simulation

hta::Executor hta::detail::mpi_executor(MPI_Comm /*comm*/, const ExecutorOptions& /*options*/,
                                        const MpiTuning& /*tuning*/) {
  return distributed_executor(make_tbb_pool(1), simulation::here());
}

hta::Executor hta::default_executor(ExecutorOptions options) { return mpi_executor(options); }

double example::job_sum(double value) {
  const std::vector<double> values = simulation::all_values(value);
  return std::accumulate(values.begin(), values.end(), 0.0);
}

double example::job_max(double value) { return std::ranges::max(simulation::all_values(value)); }

int example::ranks_on_this_machine() { return simulation::here()->ranks(); }

void example::agree(Failure& failure) {
  failure = std::ranges::min(simulation::all_values(failure), {}, &Failure::time);
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
/// `std::chrono::steady_clock::now`, so that timers and traces show simulated time.
extern "C" std::chrono::nanoseconds __wrap__ZNSt6chrono3_V212steady_clock3nowEv() {
  return std::chrono::nanoseconds(std::llround(1e9 * simulation::Node::time_of_day()));
}

extern "C" int __real_main(int argc, char** argv);

extern "C" int __wrap_main(int argc, char** argv) {
  using namespace simulation;
  const s4u::Engine engine(&argc, argv);
  if (argc < 3) {
    std::cerr << "usage: " << argv[0] << " PLATFORM.xml RANKS [ARGUMENT...]\n";
    return 2;
  }
  engine.load_platform(argv[1]);
  const int ranks = std::stoi(argv[2]);
  argv[2] = argv[0];

  int status = 0;
  job().barrier = s4u::Barrier::create(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    s4u::Host* host = engine.host_by_name(std::to_string(rank));
    job().nodes.push_back(std::make_shared<Node>(job().nodes, host));
    s4u::Actor::create("rank", host, [&] {
      here()->resume();
      const int own = __real_main(argc - 2, argv + 2);
      status = std::max(status, own);
    });
  }
  engine.run();
  job() = {};
  return status;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
