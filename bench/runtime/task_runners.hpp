#pragma once

#include <array>
#include <chrono>
#include <hta/hta.hpp>
#include <stdexcept>
#include <vector>

#if __has_include(<starpu.h>)
#include <starpu.h>
#endif

#include "graphs.hpp"

// Each returns the seconds that one runtime takes for a graph on two threads, set-up aside.

namespace bench {

inline constexpr int threads = 2;

/// One cache line for each tile.
struct alignas(64) Cell {
  double value = 0;
};

template <class Graph>
double run_hta(long steps) {
  hta::Context ctx(hta::tbb_executor({.threads = threads}));
  hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({Graph::rows, Graph::columns}, {1, 1}));
  const auto kernel = hta::async(
      [steps](auto out, auto... in) { out(0, 0) = work((out(0, 0) + ... + in(0, 0)) / 4, steps); });
  const auto start = std::chrono::steady_clock::now();
  Graph::submit([&](At out, auto... in) {
    hta::execute(kernel, hta::inout(A(out.row, out.column)), hta::in(A(in.row, in.column))...);
  });
  ctx.wait();
  return seconds_since(start);
}

inline void openmp_task(long steps, double* out) {
#pragma omp task depend(inout : *out)
  *out = work(*out / 4, steps);
}

inline void openmp_task(long steps, double* out, const double* a) {
#pragma omp task depend(inout : *out) depend(in : *a)
  *out = work((*out + *a) / 4, steps);
}

inline void openmp_task(long steps, double* out, const double* a, const double* b) {
#pragma omp task depend(inout : *out) depend(in : *a, *b)
  *out = work((*out + *a + *b) / 4, steps);
}

template <class Graph>
double run_openmp(long steps) {
  std::vector<Cell> cells(Graph::rows * Graph::columns);
  const auto start = std::chrono::steady_clock::now();
#pragma omp parallel num_threads(threads)
#pragma omp single
  Graph::submit([&](auto... at) {
    openmp_task(steps, &cells[at.row * Graph::columns + at.column].value...);
  });
  return seconds_since(start);
}

#if __has_include(<starpu.h>)
template <class Graph>
double run_starpu(long steps) {
  starpu_conf settings;
  starpu_conf_init(&settings);
  settings.ncpus = threads;
  if (starpu_init(&settings) != 0) throw std::runtime_error("StarPU did not start");
  std::vector<Cell> cells(Graph::rows * Graph::columns);
  std::vector<starpu_data_handle_t> handles(cells.size());
  for (std::size_t k = 0; k < cells.size(); ++k) {
    starpu_variable_data_register(&handles[k], STARPU_MAIN_RAM,
                                  reinterpret_cast<uintptr_t>(&cells[k].value), sizeof(double));
  }
  std::array<starpu_codelet, 3> codelets{};
  for (int inputs = 0; inputs < 3; ++inputs) {
    codelets[inputs].cpu_funcs[0] = [](void** buffers, void* argument) {
      auto* out =
          reinterpret_cast<double*>(static_cast<starpu_variable_interface*>(buffers[0])->ptr);
      *out = work(*out / 4, *static_cast<long*>(argument));
    };
    codelets[inputs].nbuffers = inputs + 1;
    for (int k = 0; k <= inputs; ++k) codelets[inputs].modes[k] = k == 0 ? STARPU_RW : STARPU_R;
  }
  const auto start = std::chrono::steady_clock::now();
  Graph::submit([&](auto... at) {
    starpu_task* task = starpu_task_create();
    task->cl = &codelets[sizeof...(at) - 1];
    task->cl_arg = &steps;
    int k = 0;
    ((task->handles[k++] = handles[at.row * Graph::columns + at.column]), ...);
    if (starpu_task_submit(task) != 0) throw std::runtime_error("StarPU refused a task");
  });
  starpu_task_wait_for_all();
  const double seconds = seconds_since(start);
  for (starpu_data_handle_t handle : handles) starpu_data_unregister(handle);
  starpu_shutdown();
  return seconds;
}
#endif

}  // namespace bench
