// Runs a program's `main` once on each node of a SimGrid platform, all in this process:
//   simulated-mg PLATFORM.xml [--cfg=SETTING:VALUE...] [ARGUMENT...]
// It also stands in for the library's mpi_start.hpp.

#include <algorithm>
#include <hta/distributed.hpp>
#include <hta/executor/mpi_transport.hpp>
#include <iostream>
#include <memory>
#include <simgrid/s4u.hpp>
#include <string>
#include <vector>

namespace hta {

/// One thread a rank: the simulator runs its ranks by turns, and switches within calls of MPI.
Executor detail::mpi_executor(MPI_Comm comm, const ExecutorOptions& /*options*/,
                              const MpiTuning& /*tuning*/) {
  return distributed_executor(make_tbb_pool(1),
                              std::make_shared<MpiTransport>(comm, MpiTuning{.blocking = true}));
}

Executor default_executor(ExecutorOptions options) { return mpi_executor(options); }

}  // namespace hta

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" int __real_main(int argc, char** argv);

extern "C" int __wrap_main(int argc, char** argv) {
  simgrid::s4u::Engine engine(&argc, argv);
  if (argc < 2) {
    std::cerr << "usage: " << argv[0] << " PLATFORM.xml [ARGUMENT...]\n";
    return 2;
  }
  SMPI_init();
  engine.load_platform(argv[1]);
  argv[1] = argv[0];

  std::vector<simgrid::s4u::Host*> nodes = engine.get_all_hosts();
  std::ranges::sort(nodes, {}, [](auto* node) { return std::stoi(node->get_name()); });
  SMPI_app_instance_register("job", nullptr, static_cast<int>(nodes.size()));
  int status = 0;
  for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
    const auto actor = simgrid::s4u::Actor::init(std::to_string(rank), nodes[rank]);
    actor->set_property("instance_id", "job");
    actor->set_property("rank", std::to_string(rank));
    actor->start([&] {
      MPI_Init(nullptr, nullptr);
      const int own = __real_main(argc - 1, argv + 1);
      status = std::max(status, own);
      MPI_Finalize();
    });
  }
  engine.run();
  SMPI_finalize();
  return status;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
