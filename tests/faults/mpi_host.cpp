// An MPI program that hosts the library. It is no Catch2 suite because MPI starts and ends
// only once in a process.
//
//   test-mpi-host single|funneled|serialized|multiple|library SCENARIO...
//
// The first argument is the thread level, or leaves it to the library to start and end MPI.

#include <mpi.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#define REQUIRE(condition) require(condition, #condition, __LINE__)

namespace {

using Vector = hta::HTA<double, 1>;

/// Tiles are above the size that MPI sends without waiting for the receiver.
constexpr hta::index_t tile = 20'000;
constexpr hta::index_t length = 6 * tile;
constexpr double total = length * (length - 1.0) / 2;

const std::thread::id main_thread = std::this_thread::get_id();
std::atomic<bool> polled_by_another_thread;

void require(bool holds, const char* what, int line) {
  if (holds) return;
  std::fprintf(stderr, "mpi_host.cpp:%d: %s\n", line, what);
  std::_Exit(1);
}

int ask(int (*question)(MPI_Comm, int*), MPI_Comm comm = MPI_COMM_WORLD) {
  int answer = 0;
  question(comm, &answer);
  return answer;
}

bool has_all_threads() {
  int level = 0;
  MPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

bool throws(const char* part, const std::function<void()>& action) {
  return error_of(action).find(part) != std::string::npos;
}

/// 0, 1, 2, ... made slowly and then shifted, so it returns with tiles still to compute and send.
Vector unfinished(hta::Context& ctx) {
  Vector x(ctx, hta::Tiling<1>::by_size({length}, {tile}), {.distribution = hta::cyclic()});
  const auto count_up = [](hta::Tile<double, 1> part) {
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    for (hta::index_t i = 0; i < tile; ++i) part(i) = static_cast<double>(part.origin()[0] + i);
  };
  hta::hmap(count_up, hta::out(x));
  x = hta::circshift(x, {tile});
  return x;
}

/// The host's wildcard receive and collective stay pending under the library's traffic.
void between_messages(hta::Context& ctx) {
  const int rank = ctx.rank();
  int received = -1;
  int ranks = 1;
  MPI_Request requests[2];
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
  MPI_Iallreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[1]);
  REQUIRE(hta::sum(unfinished(ctx)).get() == total);
  int arrived = 0;
  MPI_Test(&requests[0], &arrived, MPI_STATUS_IGNORE);
  REQUIRE(arrived == 0);
  ctx.wait();

  // The library's own first tag, and its wildcard receive, while the host's message lies unclaimed.
  const int next = (rank + 1) % ctx.ranks();
  MPI_Request second = MPI_REQUEST_NULL;
  MPI_Send(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
  MPI_Isend(&next, 1, MPI_INT, next, 0, MPI_COMM_WORLD, &second);
  REQUIRE(hta::sum(unfinished(ctx)).get() == total);
  ctx.wait();
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  REQUIRE((received + 1) % ctx.ranks() == rank && ranks == ctx.ranks());
  MPI_Recv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&second, MPI_STATUS_IGNORE);
  REQUIRE(received == rank);
}

/// The last rank is a group of its own, and the others are numbered backwards. The groups run
/// different programs, on a communicator that the host has freed.
void on_sub_communicators(hta::Context& world) {
  const bool last = world.rank() == world.ranks() - 1;
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, last ? 1 : 0, -world.rank(), &group);
  hta::Context ctx(hta::mpi_executor(group, {.threads = 1}));
  REQUIRE(ctx.rank() == ask(MPI_Comm_rank, group) && ctx.ranks() == ask(MPI_Comm_size, group));
  MPI_Comm_free(&group);
  Vector x = unfinished(ctx);
  if (last) x *= 2.0;
  REQUIRE(hta::sum(x).get() == (last ? 2 : 1) * total);
}

void beside_another_context(hta::Context& first) {
  hta::Context second(hta::mpi_executor({.threads = 1}));
  Vector x = unfinished(first);
  Vector y = unfinished(second);
  REQUIRE(throws("different contexts", [&] { x = y; }));
  const auto a = hta::sum(x);
  const auto b = hta::sum(y + y);
  if (has_all_threads()) {
    // Each rank waits in the context that its neighbour neglects.
    REQUIRE(first.rank() % 2 == 0 ? a.get() == total : b.get() == 2 * total);
  }
  second.wait();
  first.wait();
  REQUIRE(a.get() == total && b.get() == 2 * total);
}

/// One rank reaches the barrier only once it has a value that needs every other rank's tiles.
void during_a_barrier(hta::Context& ctx) {
  for (int late = 0; late < ctx.ranks(); ++late) {
    const auto sum = hta::sum(unfinished(ctx));
    if (ctx.rank() == late) REQUIRE(sum.get() == total);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

/// The host's long message advances while its receiver waits in the library for a short one.
void under_a_long_message(hta::Context& ctx) {
  std::vector<double> message(length, ctx.rank());
  MPI_Request request = MPI_REQUEST_NULL;
  const Vector x(ctx, hta::Tiling<1>::by_count({2}, {2}));
  ctx.wait();
  if (ctx.rank() == 0)
    MPI_Irecv(message.data(), length, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request);
  if (ctx.rank() == 1) MPI_Send(message.data(), length, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  REQUIRE(hta::sum(x).get() == 0);
  ctx.wait();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  REQUIRE(ctx.rank() > 1 || message.back() == 1);
}

void coexist() {
  for (const int threads : {1, 2}) {
    hta::Context ctx(hta::mpi_executor({.threads = threads}));
    between_messages(ctx);
    if (ctx.ranks() > 1) under_a_long_message(ctx);
    on_sub_communicators(ctx);
    beside_another_context(ctx);
    if (has_all_threads()) during_a_barrier(ctx);
  }
  REQUIRE(polled_by_another_thread == has_all_threads());
}

/// The job goes on afterwards, with the host's collectives and a new context.
void leave_by_exception() {
  const std::string error = error_of([] {
    hta::Context ctx(hta::mpi_executor({.threads = 2}));
    const Vector x = unfinished(ctx);
    if (ctx.rank() == 1) throw std::runtime_error("the host's own error");
    hta::sum(x).get();
  });
  REQUIRE(error.starts_with(ask(MPI_Comm_rank) == 1 ? "the host's own" : "rank 1 left"));
  MPI_Barrier(MPI_COMM_WORLD);
  hta::Context ctx(hta::mpi_executor({.threads = 1}));
  REQUIRE(hta::sum(unfinished(ctx)).get() == total);
}

void finalize_with_live_contexts() {
  hta::Context first(hta::mpi_executor({.threads = 2}));
  hta::Context second(hta::mpi_executor({.threads = 1}));
  Vector x = unfinished(first);
  const auto sum = hta::sum(unfinished(second));
  MPI_Finalize();
  REQUIRE(sum.get() == total);
  REQUIRE(throws("closed", [&] { x = 1.0; }));
  REQUIRE(throws("closed", [&] { first.wait(); }));
  REQUIRE(throws("finalised", [] { hta::mpi_executor(); }));
}

/// Rank 1 calls exit() at once, and the others when they have learnt of it.
void exit_with_live_context() {
  hta::Context ctx(hta::mpi_executor({.threads = 2}));
  const Vector x = unfinished(ctx);
  if (ctx.rank() != 1) REQUIRE(throws("rank 1 left", [&] { hta::sum(x).get(); }));
  std::exit(0);
}

/// Made before MPI starts, so destroyed after it has ended.
void outlive_main() {
  static std::optional<hta::Context> ctx;
  static std::optional<Vector> x;
  x.emplace(unfinished(ctx.emplace(hta::mpi_executor({.threads = 2}))));
}

}  // namespace

/// MPI's profiling interface: the library polls with this call.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  if (std::this_thread::get_id() != main_thread) polled_by_another_thread = true;
  return PMPI_Test(request, flag, status);
}

int main(int argc, char** argv) {
  const std::map<std::string, int> levels{{"single", MPI_THREAD_SINGLE},
                                          {"funneled", MPI_THREAD_FUNNELED},
                                          {"serialized", MPI_THREAD_SERIALIZED},
                                          {"multiple", MPI_THREAD_MULTIPLE}};
  const std::map<std::string, void (*)()> scenarios{{"coexist", coexist},
                                                    {"exception", leave_by_exception},
                                                    {"finalize", finalize_with_live_contexts},
                                                    {"exit", exit_with_live_context},
                                                    {"static", outlive_main}};
  REQUIRE(argc >= 3);
  const bool hosted = argv[1] != std::string("library");
  if (hosted) {
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, levels.at(argv[1]), &granted);
    REQUIRE(granted == levels.at(argv[1]));
  }
  for (int k = 2; k < argc; ++k) scenarios.at(argv[k])();
  int finished = 0;
  MPI_Finalized(&finished);
  if (hosted && finished == 0) MPI_Finalize();
}
