#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/plan/buffer_flow.hpp"
#include "hta/plan/cut.hpp"
#include "hta/plan/job_writer.hpp"
#include "hta/plan/plan.hpp"
#include "hta/plan/routes.hpp"

namespace hta::detail {

/// Makes one rank's plan from jobs that may run on any rank. From where a job runs and who owns its
/// operands, it derives what is fetched, sent and written back.
///
/// A planner lists this rank's jobs, and those of other ranks that use this rank's tiles or
/// buffers, in an order that is the same on all ranks. It may list others too. `job` starts a job,
/// and the calls after it describe that job.
class PlanBuilder {
 public:
  /// `arrays` are by slot, and are the same on all ranks.
  PlanBuilder(Plan& plan, int rank, int ranks, std::span<Geometry* const> arrays)
      : writer_(plan, arrays), flow_(rank), rank_(rank), ranks_(ranks) {}

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  Plan& plan() const { return writer_.plan(); }

  /// A buffer that a job will write, or that a job on `holder` which is not listed has written.
  BufferId buffer(std::size_t bytes = 0, int holder = everyone) {
    return flow_.add({bytes}, holder);
  }

  /// The bindings' buffer number `k`. They get back its last value, or null if that is elsewhere.
  BufferId bound(int k, int holder = everyone, std::size_t bytes = 0) {
    return flow_.add({bytes, k}, holder);
  }

  /// This rank's bindings get the buffer's value as their number `k`.
  HTA_ONCE void hand_over(BufferId id, int k) {
    end_job();
    const int number = flow_.use(plan(), id, Access::read, rank_);
    plan().results.push_back({k, number});
  }

  /// Jobs on these ranks, or on all, will read the buffer. It then travels down a tree.
  HTA_ONCE void share(BufferId id, const RankGroup& readers) {
    end_job();
    flow_.share(plan(), id, readers);
  }

  void share(BufferId id) { share(id, RankGroup(0, ranks_)); }

  /// This rank gets the buffer, and jobs on these ranks read it as if it had been written here.
  HTA_ONCE void pass_on(BufferId id, const RankGroup& readers) {
    end_job();
    flow_.pass_on(plan(), id, readers);
  }

  /// After all jobs and fetches: the array's boxes go down trees.
  void relay(const Geometry& array, ReadersOf readers_of) {
    route_through_trees(plan(), writer_.slot_of(array), rank_, readers_of);
  }

  /// The same if trees pay for that many readers of the view.
  void relay(const Selection& view, index_t readers, ReadersOf readers_of) {
    if (needs_trees(view, readers)) relay(*view.array(), readers_of);
  }

  static bool needs_trees(const Selection& view, index_t readers) {
    return !view.layout().composite &&
           WideTreeNode::pays(count_holders(view.layout(), view.mapping()), readers);
  }

  /// Higher priorities run first.
  HTA_ONCE PlanBuilder& job(int runner, int kernel, int priority = 0) {
    end_job();
    runner_ = runner;
    if (is_local()) writer_.begin(kernel, priority);
    return *this;
  }

  /// The kernel finds its buffers in the order of these calls, which come before its operands.
  HTA_ONCE PlanBuilder& use(BufferId id, Access access) {
    const int number = flow_.use(plan(), id, access, runner_);
    if (is_local()) writer_.add_buffer({number, access});
    return *this;
  }

  PlanBuilder& read(BufferId id) { return use(id, Access::read); }
  PlanBuilder& write(BufferId id) { return use(id, Access::overwrite); }

  /// The job's next operand. Its cut has spans unless one of this rank's tiles holds all of it.
  HTA_ONCE PlanBuilder& use(const Cut& cut, Access access) {
    if (!is_local() || !writer_.add_direct(cut, access)) use_pieces(cut, access);
    return *this;
  }

  HTA_ONCE PlanBuilder& use(BoxCut&& cut, Access access) {
    if (!is_local() || !writer_.add_direct(cut, access)) use_pieces(cut.with_spans(), access);
    return *this;
  }

  /// A box in the view's own indices.
  HTA_ONCE PlanBuilder& use(const Selection& view, const AnyBox& box, Access access) {
    if (is_local() && writer_.add_plain(view, box.begin, box.end, access)) return *this;
    return use(BoxCut(view, box), access);
  }

  PlanBuilder& use(const Selection& view, Access access) {
    static constexpr Point zero;
    if (is_local() && writer_.add_plain(view, zero, view.mapping().shape, access)) return *this;
    return use(BoxCut(view, view.box()), access);
  }

  /// For a job of this rank: what else it uses, and the arguments for its kernel.
  JobWriter& local_job() { return writer_; }
  bool is_local() const { return runner_ == rank_; }

  /// The kernel takes these from its frame, in this order.
  template <class T>
  PlanBuilder& pass(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(index_t));
    if (is_local()) writer_.add_argument(&value, sizeof(T));
    return *this;
  }

  template <class Values>
  PlanBuilder& pass_list(const Values& values) {
    if (pass(values.size()).is_local())
      writer_.add_argument(values.data(), values.size() * sizeof(values[0]));
    return *this;
  }

  /// Jobs on `reader`, which are not listed, read this box of one top-level tile.
  HTA_ONCE void fetch(const Geometry& array, const Point& tile, const AnyBox& box, int reader) {
    if (ranks_ == 1 || !array.layout().present(tile)) return;
    const int owner = array.layout().owner(tile);
    if (owner != rank_) {
      if (reader == rank_) writer_.add_transfer(array, tile, box, owner, false);
    } else if (reader == everyone) {
      for (int peer = 0; peer < ranks_; ++peer) fetch(array, tile, box, peer);
    } else if (reader != rank_) {
      writer_.add_transfer(array, tile, box, reader, true);
    }
  }

  /// Nothing travels if `reader` holds all of the cut in one tile and its shadows.
  HTA_ONCE void fetch(const Cut& cut, int reader) {
    if (Piece home; cut.home(home) && holds(cut.selection->layout(), home.tile, reader)) return;
    cut.for_each_piece([&](const Piece& piece) {
      if (piece.boundary < 0) fetch(*cut.selection->array(), piece.tile, piece.box, reader);
    });
  }

  void fetch(const Selection& view, const AnyBox& box, int reader) {
    if (ranks_ > 1) fetch(BoxCut(view, box).with_spans(), reader);
  }

  /// Every rank says what the statement writes, whoever's jobs write it.
  HTA_ONCE void writes(const Selection& view) {
    if (view.mapping().empty()) return;
    Write& write = plan().writes.push_back({writer_.slot_of(*view.array()), {}});
    // Only replicas and shadows care which elements.
    if (ranks_ > 1 || view.layout().shadow != Point{}) write.box = view.mapping().bounds();
  }

  /// Counts memory that the jobs will allocate against the window.
  void charge(std::size_t bytes) const { plan().charge += bytes; }

  /// What is listed from now on is another statement, whose plan is this one's `next`.
  [[gnu::cold]] HTA_ONCE void next_round() {
    finish();
    plan().next = detail::share(new Plan);
    writer_.turn_to(*plan().next);
  }

  HTA_ONCE void finish() {
    end_job();
    flow_.finish(plan());
    writer_.close_leaves();
    if (!plan().transfers.empty()) sort_transfers(plan(), writer_.arrays());
    writer_.weigh();
  }

 private:
  /// What a job writes of one rank's tiles when it cannot write them in place. The pieces lie end
  /// to end in a buffer, and a job on their owner stores or adds them. This is the library's one
  /// way to write another rank's tiles.
  struct WriteBack {
    int owner;
    BufferId buffer;
    int position = 0;  ///< Among the writing job's buffers.
    index_t bytes = 0;
    Selection view{};
    AnyBox box{};
    Access access = Access::none;
  };

  HTA_ONCE void use_pieces(const Cut& cut, Access access) {
    if (access == Access::none) return;
    if (!is_local())
      return access == Access::read ? fetch(cut, runner_) : accept_write(cut, access);
    const Selection& view = *cut.selection;
    const std::size_t first = write_backs_.size();
    cut.for_each_piece([&](const Piece& piece) {
      const int owner = access == Access::read ? rank_ : view.layout().owner(piece.tile);
      if (owner == rank_ && access != Access::add) return writer_.add_piece(piece, access);
      std::size_t k = write_backs_.size();
      while (k > first && write_backs_[k - 1].owner != owner) --k;
      WriteBack& back = k > first ? write_backs_[k - 1] : start_write_back(cut, access, owner);
      writer_.add_buffered_piece(piece, back.position, back.bytes);
    });
    for (std::size_t k = first; k < write_backs_.size(); ++k) settle_size(write_backs_[k]);
  }

  HTA_ONCE WriteBack& start_write_back(const Cut& cut, Access access, int owner) {
    using Start = BufferUse::Start;
    const bool loaded = access == Access::update;
    const Access use = loaded ? Access::update : Access::overwrite;
    WriteBack& back = write_backs_.push_back(WriteBack{owner, buffer(0, owner)});
    if (owner == rank_) {
      back.view = *cut.selection;
      back.box = cut.box();
      back.access = access;
    }
    if (!is_local()) return back;
    const Start start = loaded                  ? Start::given
                        : access == Access::add ? Start::zeros
                                                : Start::allocated;
    back.position = writer_.add_buffer({flow_.use(plan(), back.buffer, use, rank_), use, start});
    return back;
  }

  void settle_size(const WriteBack& back) {
    flow_.set_bytes(plan(), back.buffer, back.bytes);
    charge(back.bytes);
  }

  /// The owner's side, for a job of another rank. For an update, it first sends the old values.
  HTA_ONCE void accept_write(const Cut& cut, Access access) {
    index_t bytes = 0;
    for_each_own_piece(cut, [&](const Piece& piece) { buffered_strides(cut, piece, bytes); });
    if (bytes == 0) return;
    WriteBack& back = start_write_back(cut, access, rank_);
    back.bytes = bytes;
    settle_size(back);
    if (access == Access::update) add_copy_job(back, false);
    flow_.use(plan(), back.buffer, access == Access::update ? access : Access::overwrite, runner_);
  }

  static void buffered_strides(const Cut& cut, const Piece& piece, index_t& bytes) {
    const Selection& view = *cut.selection;
    place_in_buffer(piece, view.mapping().view_axis(view.layout().inner()), view.array()->element(),
                    bytes);
  }

  void for_each_own_piece(const Cut& cut, FunctionRef<void(const Piece&)> visit) const {
    cut.for_each_piece([&](const Piece& piece) {
      if (cut.selection->layout().owner(piece.tile) == rank_) visit(piece);
    });
  }

  /// Moves this rank's pieces from the buffer to the array, or the other way.
  HTA_ONCE void add_copy_job(const WriteBack& back, bool stores) {
    const bool adds = back.access == Access::add;
    const Access of_array = !stores ? Access::read : adds ? Access::update : back.access;
    const Access of_buffer = stores ? Access::read : Access::overwrite;
    const int number = flow_.use(plan(), back.buffer, of_buffer, rank_);
    writer_.begin(adds ? Job::add : Job::copy, copy_priority);
    writer_.add_buffer(
        {number, of_buffer, stores ? BufferUse::Start::given : BufferUse::Start::allocated});
    BoxCut cut(back.view, back.box);
    cut.with_spans();
    for (const bool in_array : {stores, !stores}) {
      index_t bytes = 0;
      writer_.add_operand(cut);
      for_each_own_piece(cut, [&](const Piece& piece) {
        in_array ? writer_.add_piece(piece, of_array) : writer_.add_buffered_piece(piece, 0, bytes);
      });
    }
    writer_.end();
  }

  HTA_ONCE void end_job() {
    if (std::exchange(runner_, everyone) == rank_) writer_.end();
    for (const WriteBack& back : write_backs_) {
      if (back.owner == rank_) {
        add_copy_job(back, true);
      } else {
        flow_.use(plan(), back.buffer, Access::read, back.owner);
      }
    }
    write_backs_.clear();
  }

  JobWriter writer_;
  BufferFlow flow_;
  int rank_;
  int ranks_;
  int runner_ = everyone;  ///< Of the job that is being described, if there is one.
  List<WriteBack> write_backs_;
};

}  // namespace hta::detail
