#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hta/core/bytes.hpp"
#include "hta/core/linkage.hpp"
#include "hta/plan/collectives.hpp"
#include "hta/runtime/bindings.hpp"
#include "hta/runtime/blocking.hpp"
#include "hta/runtime/frame.hpp"

// The definitions of what blocking.hpp declares.

namespace hta::detail {

/// Submits a statement whose value is buffer 0, and waits for that value.
[[gnu::noinline]] inline const Buffer& await_result(Bindings& bindings, Planner planner) {
  bindings.wait = Bindings::Wait::all;
  if (bindings.buffers.empty()) bindings.buffers.resize(1);
  submit(bindings, planner);
  bindings.runtime.await(*bindings.buffers[0]);
  return *bindings.buffers[0];
}

HTA_ENTRY void fetch_element(const Selection& view, std::byte* value) {
  Runtime& runtime = runtime_of(view);
  runtime.require_unfused("get()");
  Bindings bindings{runtime, "get", signature_of(view), kernel_table([](Frame& frame) {
                      frame.copy(0, {frame.allocate(frame.buffer(0), frame.operand(0).element)});
                    })};
  bindings.add(view);
  const Buffer& result = await_result(bindings, [&](PlanBuilder& plan) {
    const Point tile = view.layout().tile_at(view.mapping().locate({}));
    const int owner = view.layout().owner(tile);
    const BufferId element = plan.bound(0, owner, view.array()->element());
    plan.job(owner, 0, copy_priority).write(element).use(view, Access::read);
    if (plan.is_local() && !view.layout().present(tile))
      plan.local_job().use_absent_tiles(*view.array(), Access::read);
    plan.share(element);
  });
  if (!runtime.dry()) std::memcpy(value, result.data(), result.size);
}

HTA_ENTRY void gather_values(const Selection& view, std::byte* out) {
  Runtime& runtime = runtime_of(view);
  runtime.require_open();
  runtime.require_unfused("gather()");
  if (view.mapping().empty()) return;
  const int dims = view.mapping().dims;
  const Strided to{out, dense_strides(view.mapping().shape, dims, dims - 1)};
  Bindings bindings{runtime, "gather", signature_of(view),
                    kernel_table([to](Frame& frame) { frame.copy(0, to); })};
  bindings.add(view);
  await_result(bindings, [&](PlanBuilder& plan) {
    // A replica that one rank had no memory to receive would fail the call on that rank alone.
    plan.plan().keeps_replicas = plan.plan().uses_replicas = false;
    plan.fetch(view, view.box(), everyone);
    // This buffer carries only the poison of any rank's absent tiles.
    BufferId absent = plan.buffer();
    if (!view.layout().exists.empty()) {
      plan.job(plan.rank(), Job::nothing)
          .write(absent)
          .local_job()
          .use_absent_tiles(*view.array(), Access::read);
      absent = plan_all_reduce(plan, absent, {Job::nothing, 0});
    }
    plan.job(plan.rank(), 0).read(absent).write(plan.bound(0)).use(view, Access::read);
    const RankGroup all(0, plan.ranks());
    plan.relay(view, plan.ranks(), [&](const Transfer& /*box*/, int /*reader*/) { return &all; });
  });
}

[[gnu::cold]] inline Bindings with_bytes(Runtime& runtime, const char* name,
                                         std::string_view bytes) {
  Bindings bindings{runtime, name};
  bindings.buffers.resize(2);
  bindings.buffers[1] = make_buffer(runtime.pool(), bytes.data(), bytes.size());
  return bindings;
}

[[gnu::cold]] HTA_ENTRY std::vector<std::string> all_gather(Runtime& runtime,
                                                            std::string_view mine) {
  runtime.require_unfused("this call");
  const std::string bytes = ByteWriter().text(mine).bytes();
  Bindings bindings = with_bytes(runtime, "all_gather", bytes);
  bindings.kernels = kernel_table([](Frame& frame) {
    std::byte* data = frame.allocate(frame.buffer(2), frame.buffer(0).size + frame.buffer(1).size);
    std::memcpy(data, frame.buffer(0).data(), frame.buffer(0).size);
    std::memcpy(data + frame.buffer(0).size, frame.buffer(1).data(), frame.buffer(1).size);
  });
  const Buffer& result = await_result(bindings, [&](PlanBuilder& plan) {
    plan.hand_over(plan_all_reduce(plan, plan.bound(1, plan.rank()), {0, bytes.size(), 2}), 0);
  });
  std::vector<std::string> all(runtime.dry() ? runtime.ranks() : 0, std::string(mine));
  if (runtime.dry()) return all;
  for (ByteReader reader(result.data(), result.size); !reader.done();) all.push_back(reader.text());
  return all;
}

[[gnu::cold]] HTA_ENTRY std::string least_of_all(Runtime& runtime, std::string_view mine) {
  runtime.require_unfused("this call");
  Bindings bindings = with_bytes(runtime, "least_of_all", mine);
  bindings.kernels = kernel_table([](Frame& frame) {
    const auto bytes = [&](int k) {
      return std::string_view(frame.buffer(k).as<const char>(), frame.buffer(k).size);
    };
    const std::string_view least = std::min(bytes(0), bytes(1));
    least.copy(reinterpret_cast<char*>(frame.allocate(frame.buffer(2), least.size())),
               least.size());
  });
  const Buffer& result = await_result(bindings, [&](PlanBuilder& plan) {
    plan.hand_over(plan_all_reduce(plan, plan.bound(1, plan.rank()), {0, mine.size()}), 0);
  });
  return std::string(runtime.dry() ? mine : std::string_view(result.as<const char>(), result.size));
}

[[gnu::cold]] HTA_ENTRY void gather_in_turn(Runtime& runtime, std::string_view mine,
                                            FunctionRef<void(std::string_view)> take) {
  for (int from = 1; from < runtime.ranks(); ++from) {
    Bindings bindings = with_bytes(runtime, "gather_in_turn", runtime.rank() == from ? mine : "");
    if (runtime.rank() != 0) {
      submit(bindings,
             [&](PlanBuilder& plan) { plan.job(0, Job::nothing).read(plan.bound(1, from)); });
      continue;
    }
    const Buffer& theirs =
        await_result(bindings, [&](PlanBuilder& plan) { plan.hand_over(plan.buffer(0, from), 0); });
    take({theirs.as<const char>(), theirs.size});
  }
}

/// Items are forwarded over distances of 1, 2, 4... ranks, so there are log P rounds and no rank
/// handles everyone's.
[[gnu::cold]] HTA_ENTRY std::vector<std::string> all_to_all(Runtime& runtime,
                                                            std::vector<Addressed> items) {
  const int me = runtime.rank();
  const int ranks = runtime.ranks();
  for (Addressed& item : items) item.from = me;
  for (int distance = 1; distance < ranks; distance *= 2) {
    ByteWriter leaving;
    std::erase_if(items, [&](const Addressed& item) {
      const bool leaves = ((item.to - me + ranks) % ranks & distance) != 0;
      if (leaves) leaving.number(item.to).text(item.bytes).number(item.from);
      return leaves;
    });
    Bindings bindings = with_bytes(runtime, "all_to_all", leaving.bytes());
    const Buffer& arrived = await_result(bindings, [&](PlanBuilder& plan) {
      plan.job((me + distance) % ranks, Job::nothing).read(plan.bound(1, me));
      plan.hand_over(plan.buffer(0, (me - distance + ranks) % ranks), 0);
    });
    if (runtime.dry()) continue;
    for (ByteReader in(arrived.data(), arrived.size); !in.done();) {
      items.push_back({static_cast<int>(in.number()), in.text(), static_cast<int>(in.number())});
    }
  }
  std::ranges::stable_sort(items, {}, &Addressed::from);
  std::vector<std::string> mine;
  mine.reserve(items.size());
  for (Addressed& item : items) mine.push_back(std::move(item.bytes));
  return mine;
}

[[gnu::cold]] HTA_ENTRY void fill_own_tiles(const char* name, const Selection& view, Access access,
                                            bool on_every_rank,
                                            FunctionRef<void(std::byte*)> fill) {
  const Geometry& array = *view.array();
  const std::size_t tiles = array.tile_count();
  Bindings bindings{
      runtime_of(view), name, signature_of(view), kernel_table([&](Frame& frame) {
        fill(tiles == 0 ? nullptr : frame.address<std::byte>(0) - array.tile(0).offset);
      })};
  bindings.wait = Bindings::Wait::kernels;
  bindings.add(view);
  submit(bindings, [&](PlanBuilder& plan) {
    plan.writes(view);
    if (tiles == 0 && !on_every_rank) return;
    plan.job(plan.rank(), 0);
    for (std::size_t k = 0; k < tiles; ++k)
      plan.local_job().add_tile(array, array.tile(k).index, access);
  });
}

[[gnu::cold]] HTA_ENTRY void update_own_elements(const char* name, const Selection& view,
                                                 FunctionRef<void(ElementFinder)> update) {
  const ArrayState& array = state_of(view);
  if (!array.layout().composite) {
    return fill_own_tiles(name, view, Access::update, true, [&](std::byte* memory) {
      update(
          [&](const LocalTile& tile, const Point& at) { return memory + array.offset(tile, at); });
    });
  }
  const auto find = [&](const LocalTile& tile, const Point& at) {
    return array.block()->leaves->open(array.record_of(tile, at), true) +
           InLeaf(array.layout(), at, array.element()).offset;
  };
  Bindings bindings{array.runtime(), name, signature_of(view),
                    kernel_table([&](Frame& /*frame*/) { update(find); })};
  bindings.wait = Bindings::Wait::kernels;
  bindings.add(view);
  submit(bindings, [&](PlanBuilder& plan) {
    plan.writes(view);
    JobWriter& job = plan.job(plan.rank(), 0).local_job();
    for (std::uint32_t record = 0; record < array.absent_record(); ++record)
      job.use_record(array, record, Access::update);
  });
}

}  // namespace hta::detail
