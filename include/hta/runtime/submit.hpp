#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/plan/builder.hpp"
#include "hta/runtime/bindings.hpp"
#include "hta/runtime/frame.hpp"

// The one way from a plan to tasks, and what those tasks do when they run.

namespace hta::detail {

/// Submits one round of a plan.
class Submission {
 public:
  Submission(std::shared_ptr<Plan> plan, Bindings& bindings)
      : plan_(*plan),
        bindings_(bindings),
        runtime_(bindings.runtime),
        statement_(runtime_.begin(bindings.name, !bindings.local,
                                  mix(hash_text(bindings.name), bindings.signature),
                                  bindings.waits_for_window)) {
    statement_.plan = std::move(plan);
  }

  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  /// After an exception, what the kernels refer to may be about to go, so it waits for them.
  ~Submission() {
    buffers_.clear();
    if (!complete_) wait_for(statement_.kernels, 0);
    runtime_.end(statement_);
  }

  void run() {
    if (!plan_.jobs.empty() || !plan_.transfers.empty()) {
      statement_.code = bindings_.kernels;
      for (int slot = 0; slot < std::ssize(bindings_.arrays); ++slot) {
        statement_.blocks.push_back(bindings_.array(slot).block());
        if (plan_.reflects) statement_.layouts.push_back(bindings_.array(slot).shared_layout());
      }
    }
    runtime_.graph().charge(statement_, plan_.charge);
    // Before any task, since other threads then read whether the statement is timed.
    if (!plan_.jobs.empty()) find_pace();
    if (runtime_.ranks() > 1 && !plan_.records.empty() && bindings_.kernels) time_tiles();
    if (runtime_.transfers() != nullptr)
      runtime_.transfers()->start(statement_, bindings_.arrays.data());
    for (const Write& write : plan_.writes) {
      if (bindings_.array(write.slot).external()) bindings_.external = true;
      bindings_.array(write.slot).wrote(write.box);
    }
    statement_.external = bindings_.external;
    Fusion* fusion = bindings_.loop != nullptr ? runtime_.fusion() : nullptr;
    if (fusion != nullptr && !bindings_.local) fusion->begin(*bindings_.loop);

    if (!plan_.buffers.empty()) buffers_.resize(plan_.buffers.size());
    // Waiting any earlier could keep a peer from learning that this rank has diverged.
    int quiet_from = static_cast<int>(plan_.jobs.size());
    while (plan_.jobs.size() > runtime_.limits().window_tasks && quiet_from > 0 &&
           plan_.jobs[quiet_from - 1].peer < 0) {
      --quiet_from;
    }
    for (int number = 0; number < std::ssize(plan_.jobs); ++number) {
      const Job& job = plan_.jobs[number];
      if (job.kernel == Job::send) {
        runtime_.transfers()->send(statement_, buffer(job.buffers.first), job.peer);
      } else if (job.kernel == Job::receive) {
        runtime_.transfers()->receive(statement_, buffer(job.buffers.first), job.peer);
      } else if (runtime_.fusion() == nullptr ||
                 !runtime_.fusion()->has_done(bindings_, plan_, job)) {
        if (number >= quiet_from && bindings_.waits_for_window) runtime_.wait_for_window();
        add_task(job, number, fusion);
      }
    }
    for (const BufferResult& result : plan_.results) {
      bindings_.buffers[result.binding] = result.buffer < 0 ? nullptr : buffer(result.buffer);
    }
    // From here on, a buffer lives only as long as the tasks that use it.
    buffers_.clear();
    for (Statement::Carried& box : statement_.carried) box.owner.reset();
    if (bindings_.wait == Bindings::Wait::kernels) wait_for(statement_.kernels, 0);
    if (bindings_.wait == Bindings::Wait::all) wait_for(statement_.pending, 1);
    complete_ = true;
  }

 private:
  [[gnu::noinline]] const BufferRef& buffer(std::size_t number) {
    BufferRef& found = buffers_[number];
    if (found) return found;
    const PlannedBuffer& planned = plan_.buffers[number];
    if (planned.binding >= 0) found = bindings_.buffers[planned.binding];
    if (found) return found;
    found = make_buffer(planned.bytes);
    found->leaves = planned.leaves();
    return found;
  }

  /// A task is light if running it takes no longer than handing it to another thread would. With
  /// no other thread, so are all of a short statement, which hardly delay what might overtake them.
  void find_pace() {
    constexpr std::size_t most_bytes = std::size_t{1} << 20;
    if (plan_.job_bytes > most_bytes || runtime_.dry()) return;
    // A leaf that may be lent has to wait in the queue.
    if (runtime_.chore() != nullptr && bindings_.loop != nullptr) return;
    const std::uintptr_t kind = bindings_.kernels ? bindings_.kernels->kind() : 0;
    pace_ = &runtime_.paces()[mix(
        kind, 2 * std::bit_width(plan_.job_bytes) + (bindings_.loop != nullptr ? 1 : 0))];
    if (pace_->due()) statement_.timed = pace_;
    // Without a guess, a new loop would queue a whole window before its first tasks were timed.
    if ((bindings_.streams || !bindings_.kernels) && runtime_.limits().shuffle == 0)
      guess_ = 100 + static_cast<float>(plan_.job_bytes);
    const float for_all = runtime_.threads() == 1 ? 40000 : bindings_.loop != nullptr ? 2500 : 0;
    light_nanoseconds_ = 600 + for_all / static_cast<float>(plan_.jobs.size());
  }

  bool is_light() const {
    return pace_ != nullptr && pace_->nanoseconds(guess_) <= light_nanoseconds_;
  }

  /// The time goes to the array whose owners decide where the jobs run. Of light statements, it
  /// takes the sample that their pace does.
  void time_tiles() {
    const bool light = is_light();
    if (light && statement_.timed == nullptr) return;
    statement_.weight = light ? pace_->period() : 1;
    const RecordUse* written = std::ranges::find_if(plan_.records, is_write, &RecordUse::access);
    if (bindings_.loop == nullptr && written == plan_.records.end()) return;
    lead_ = bindings_.loop != nullptr ? 0 : written->slot;
    statement_.times = share_times(bindings_.arrays, bindings_.array(lead_));
  }

  int place_of(const Job& job) const {
    const Geometry& array = bindings_.array(lead_);
    std::uint32_t low = array.absent_record();
    std::uint32_t high = 0;
    for (std::uint32_t k = job.records.first; k < job.records.end(); ++k) {
      const RecordUse& use = plan_.records[k];
      if (use.slot != lead_ || use.record == array.absent_record()) continue;
      const bool leads = bindings_.loop != nullptr ? low > high : is_write(use.access);
      low = leads ? std::min(low, use.record) : low;
      high = leads ? std::max(high, use.record) : high;
    }
    const bool in_one = low == high ? low < array.absent_record()
                                    : low < high && array.tile_of(low) == array.tile_of(high);
    return static_cast<int>(in_one ? array.place_of_tile(array.tile_of(low)) : array.places());
  }

  void add_task(const Job& job, int number, Fusion* fusion) {
    const int priority =
        job.priority < copy_priority ? job.priority + runtime_.priority() : job.priority;
    const bool light = is_light() || runtime_.limits().all_light;
    Task& task = runtime_.graph().create(
        statement_, job.kernel >= 0 ? Task::Kind::kernel : Task::Kind::copy, priority, light);
    task.job = number;
    if (statement_.times) task.place = place_of(job);
    list_uses(job, task);
    if (light && runtime_.may_run_now(task)) {
      // Should the kernel have become slow, the other threads get the rest of its statement.
      const bool probes = number == 0 && plan_.jobs.size() > 1 && runtime_.threads() > 1 &&
                          statement_.timed == nullptr && statement_.pending == 1;
      if (probes) statement_.timed = pace_;
      runtime_.graph().run_now(task);
      if (probes) statement_.timed = nullptr;
    } else {
      enqueue(job, task, fusion);
    }
  }

  void list_uses(const Job& job, Task& task) {
    for (std::uint32_t k = job.records.first; k < job.records.end(); ++k) {
      const RecordUse& use = plan_.records[k];
      Block& block = *statement_.blocks[use.slot];
      const bool stays_poisoned = block.failed && use.access == Access::overwrite;
      task.uses.push_back(
          {&block.records[use.record], stays_poisoned ? Access::update : use.access});
    }
    for (std::uint32_t k = job.buffers.first; k < job.buffers.end(); ++k) {
      const BufferUse& use = plan_.buffer_uses[k];
      task.uses.push_back({buffer(use.buffer).get(), use.access});
    }
    for (std::uint32_t k = job.places.first; k < job.places.end(); ++k) {
      if (plan_.places[k].in != Place::In::transfer) continue;
      const Statement::Carried& box = statement_.carried[plan_.places[k].index];
      task.uses.push_back({&box.owner->parts[box.part], Access::read});
    }
  }

  [[gnu::noinline]] void enqueue(const Job& job, Task& task, Fusion* fusion) {
    for (std::uint32_t k = job.buffers.first; k < job.buffers.end(); ++k)
      task.kept.push_back(buffers_[plan_.buffer_uses[k].buffer]);
    for (std::uint32_t k = job.places.first; k < job.places.end(); ++k) {
      if (plan_.places[k].in != Place::In::transfer) continue;
      const BufferRef& message = statement_.carried[plan_.places[k].index].owner;
      if (task.kept.empty() || task.kept.back() != message) task.kept.push_back(message);
    }
    // A thread keeps the same stretch of leaves from one statement to the next.
    if (job.turn >= 0 && plan_.turns > 1) {
      task.lane = static_cast<int>(index_t{job.turn} * runtime_.threads() / plan_.turns);
    }
    if (job.turn >= 0 && runtime_.chore() != nullptr)
      task.priority += bindings_.kernels->urgency(job.turn);
    if (fusion != nullptr && job.turn >= 0) {
      const Operand& leaf = plan_.operands[job.operands.first];
      Point middle;
      for (int d = 0; d < leaf.dims; ++d) {
        const Extent& axis = plan_.extents[leaf.first_extent + d];
        middle[leaf.array_axis[d]] = axis.origin + axis.size / 2;
      }
      fusion->place(task, middle);
    }
    runtime_.graph().submit(task);
  }

  [[gnu::noinline]] void wait_for(const std::size_t& count, std::size_t goal) const {
    if (count == goal) return;
    if (runtime_.network() != nullptr) runtime_.network()->planned(statement_.statement);
    runtime_.work_until([&] { return count == goal; });
  }

  const Plan& plan_;
  Bindings& bindings_;
  Runtime& runtime_;
  Statement& statement_;
  List<BufferRef>& buffers_ = statement_.buffers;
  Pace* pace_ = nullptr;
  float guess_ = std::numeric_limits<float>::infinity();
  float light_nanoseconds_ = 0;
  int lead_ = 0;  ///< The slot whose tiles are timed.
  bool complete_ = false;
};

HTA_ENTRY void submit(std::shared_ptr<Plan> plan, Bindings& bindings) {
  if (!bindings.local || !bindings.arrays.empty()) bindings.runtime.catch_up();
  while (plan) {
    for (WriteGuard* guard : bindings.runtime.guards()) guard->before_writes(*plan, bindings);
    std::shared_ptr<Plan> next = plan->next;
    Submission(std::exchange(plan, std::move(next)), bindings).run();
  }
}

HTA_ENTRY std::shared_ptr<Plan> make_plan(const Bindings& bindings, Planner planner,
                                          const PlanKey* key) {
  Runtime& runtime = bindings.runtime;
  runtime.require_open();
  runtime.require_program_thread(bindings.name);
  PlanCache& cache = runtime.plans();
  if (key != nullptr) {
    if (std::shared_ptr<Plan> known = cache.find<Plan>(*key)) return known;
  }
  const bool recurs = key != nullptr && cache.seen_before(*key);
  std::shared_ptr<Plan> plan = recurs ? share(new Plan) : cache.blank_plan();
  PlanBuilder builder(*plan, runtime.rank(), runtime.ranks(), bindings.arrays);
  planner(builder);
  builder.finish();
  std::size_t bytes = 0;
  for (const Plan* round = plan.get(); round != nullptr; round = round->next.get())
    bytes += round->bytes();
  // A large plan that is not shared lives only as long as its tasks, and counts against the window.
  if (!(recurs && !plan->partial && cache.keep(*key, plan, bytes, runtime.pool().used())) &&
      bytes > 65536)
    runtime.allocated(bytes);
  return plan;
}

/// The kernels `Job::copy` and `Job::add`.
[[gnu::noinline]] inline void move_pieces(Frame& frame, bool adds) {
  for (std::uint32_t k = 0; k < frame.operand(1).pieces; ++k) {
    frame.store_piece(0, k, frame.piece_memory(1, k), adds);
  }
}

HTA_ENTRY void Statement::run(Task& task) const {
  if (task.kind == Task::Kind::send) return runtime_.transfers()->run(*this, task);
  if (!times || task.kind != Task::Kind::kernel) return run_job(task);
  const auto start = Observer::Clock::now();
  run_job(task);
  times->add(task.place, weight * std::chrono::nanoseconds(Observer::Clock::now() - start).count());
}

HTA_ENTRY void Statement::run_job(Task& task) const {
  if (!plan->composite) return run_kernel(task, nullptr);
  OpenLeaves leaves(*this, plan->jobs[task.job]);
  run_kernel(task, &leaves);
  leaves.close();
}

HTA_ENTRY void Statement::run_kernel(Task& task, OpenLeaves* leaves) const {
  const Job& job = plan->jobs[task.job];
  Frame frame(*this, job, task, runtime_.pool(), leaves);
  for (std::uint32_t k = 0; k < job.buffers.count; ++k) {
    const BufferUse::Start start = plan->buffer_uses[job.buffers.first + k].start;
    if (start == BufferUse::Start::given) continue;
    Buffer& buffer = frame.buffer(static_cast<int>(k));
    std::byte* data = frame.allocate(buffer, buffer.expected);
    if (start == BufferUse::Start::zeros) std::memset(data, 0, buffer.size);
  }
  if (job.kernel >= 0) {
    code->run(job.kernel, frame);
    frame.finish();
  } else if (job.kernel != Job::nothing) {
    move_pieces(frame, job.kernel == Job::add);
  }
}

/// Counts the memory of the buffers that the task would write.
HTA_ENTRY void Statement::pretend(Task& task) const {
  for (const std::shared_ptr<Record>& record : task.kept) {
    auto& buffer = static_cast<Buffer&>(*record);
    if (buffer.memory.size() == 0) buffer.memory = runtime_.pool().pretend(buffer.expected);
  }
}

HTA_ENTRY void Statement::prefetch() const {
  prefetch_for_writing(this, sizeof(*this));
  prefetch_for_writing(code.get(), 2 * cache_line);
  prefetch_for_writing(blocks.data(), cache_line);
  if (plan.use_count() == 1) plan->prefetch();
}

/// Destroying the kernels may call back into the runtime.
HTA_ENTRY void Statement::release() {
  code = nullptr;
  times = nullptr;
  blocks.clear();
  layouts.clear();
  if (buffers.capacity() > 16) buffers = {};
  carried.capacity() > 16 ? List<Carried>().swap(carried) : carried.clear();
  runtime_.recycle(*this);
}

}  // namespace hta::detail
