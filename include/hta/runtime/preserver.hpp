#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "hta/plan/builder.hpp"
#include "hta/runtime/bindings.hpp"
#include "hta/runtime/leaf_statement.hpp"

namespace hta::detail {

/// Keeps what one array held when a containment domain began. A leaf is copied just before its
/// first write, by its owner alone; an array that is first overwritten whole just keeps its old
/// memory. Preservers end in the reverse order of their construction.
class Preserver final : public WriteGuard {
 public:
  explicit Preserver(const Selection& view)
      : whole_(whole_of(view.array())),
        array_(state_of(view)),
        version_(array_.version()),
        is_saved_(array_.records()) {
    if (array_.layout().composite) twin_ = make_twin(array_, {.tracked = false});
    array_.runtime().guards().push_back(this);
  }

  Preserver(const Preserver&) = delete;
  Preserver& operator=(const Preserver&) = delete;
  ~Preserver() { array_.runtime().guards().pop_back(); }

  void before_writes(const Plan& plan, const Bindings& bindings) override {
    if (old_) return;
    List<std::uint32_t> leaves;
    try {
      for (const RecordUse& use : plan.records) {
        if (!is_write(use.access) || bindings.arrays[use.slot] != &array_ ||
            is_saved_[use.record] != 0)
          continue;
        if (!array_.leaf_of(use.record).empty()) leaves.push_back(use.record);
        is_saved_[use.record] = 1;
      }
      if (!leaves.empty()) save(leaves);
    } catch (...) {
      for (const std::uint32_t record : leaves) is_saved_[record] = 0;
      throw;
    }
  }

  bool wants_old_memory(const ArrayState& array) const override {
    return &array == &array_ && !old_ && array_.version() == version_;
  }

  /// The leaves that were not saved are still as they were in `old`.
  void replaced(const ArrayState& array, const Selection& old) override {
    if (&array == &array_ && !old_) old_ = old;
  }

  /// The copies of leaves would be on the wrong ranks, so they become a whole array.
  Selection before_move(const ArrayState& array) override {
    if (&array != &array_ || moved_) return {};
    Selection original = make_twin(array_, {.zeros = false});
    write_original(original, old_ ? old_ : whole_);
    return original;
  }

  void moved(const Selection& kept) noexcept override {
    old_ = kept;
    moved_ = true;
    saved_.clear();
    copies_.clear();
    twin_ = {};
  }

  /// Collective.
  void restore() { moved_ ? copy_values(whole_, old_) : write_original(whole_, old_); }

 private:
  enum Kernel { to_copy, from_copy, between_arrays };

  /// From `rest`, if there is one, and the saved leaves. It is one statement of local jobs: a rank
  /// that left the body early has preserved less than the others, or in another way.
  void write_original(const Selection& to, const Selection& rest) {
    Bindings bindings{array_.runtime(), "restore", 0, kernels(), copies_};
    bindings.add(to);
    if (rest) bindings.add(rest);
    if (twin_) bindings.add(twin_);
    submit(bindings, [&](PlanBuilder& plan) {
      plan.writes(to);
      // Leaf by leaf, so that poison in one does not spread.
      for (index_t record = 0; rest && record < array_.records(); ++record) {
        const AnyBox leaf = array_.leaf_of(record);
        if (!leaf.empty()) copy_leaf(plan, to, rest, leaf);
      }
      JobWriter& absent = plan.job(plan.rank(), Job::nothing).local_job();
      absent.use_absent_tiles(*to.array(), Access::overwrite);
      for (int k = 0; k < std::ssize(saved_); ++k) {
        const AnyBox leaf = array_.leaf_of(saved_[k]);
        if (twin_) {
          copy_leaf(plan, to, twin_, leaf);
        } else {
          plan.job(plan.rank(), from_copy).read(plan.bound(k)).use(to, leaf, Access::overwrite);
        }
      }
    });
  }

  static void copy_leaf(PlanBuilder& plan, const Selection& to, const Selection& from,
                        const AnyBox& leaf) {
    plan.job(plan.rank(), between_arrays)
        .use(to, leaf, Access::overwrite)
        .use(from, leaf, Access::read);
  }

  static Strided dense(const OperandView& leaf, std::byte* data) {
    return {data, dense_strides(leaf.shape(), leaf.dims, leaf.inner)};
  }

  static Shared<Kernels> kernels() {
    return kernel_table(
        [](Frame& frame) {
          Buffer& copy = frame.buffer(0);
          frame.copy(0, dense(frame.operand(0), frame.allocate(copy, copy.expected)));
        },
        [](Frame& frame) {
          const OperandView leaf = frame.operand(0);
          copy_strided(frame.output(0, Fit::any), dense(leaf, frame.buffer(0).data()), leaf.shape(),
                       leaf.dims, leaf.element);
        },
        [](Frame& frame) { copy_operand(frame, 0, 1); });
  }

  void save(const List<std::uint32_t>& leaves) {
    Bindings bindings{
        .runtime = array_.runtime(), .name = "preserve", .kernels = kernels(), .local = true};
    bindings.add(whole_);
    if (twin_) bindings.add(twin_);
    bindings.buffers.resize(leaves.size());
    submit(bindings, [&](PlanBuilder& plan) {
      for (int k = 0; k < std::ssize(leaves); ++k) {
        const AnyBox leaf = array_.leaf_of(leaves[k]);
        if (twin_) {
          copy_leaf(plan, twin_, whole_, leaf);
          continue;
        }
        const BufferId copy = plan.bound(k, plan.rank(), leaf.volume() * array_.element());
        plan.job(plan.rank(), to_copy).write(copy).use(whole_, leaf, Access::read);
      }
    });
    for (std::size_t k = 0; k < leaves.size(); ++k) {
      reserve_one(copies_);
      saved_.push_back(leaves[k]);
      copies_.push_back(std::move(bindings.buffers[k]));
    }
  }

  Selection whole_;
  ArrayState& array_;
  std::uint64_t version_;
  List<char> is_saved_;  ///< By dependence record.
  List<std::uint32_t> saved_;
  List<BufferRef> copies_;  ///< For each of `saved_`.
  Selection twin_;          ///< Has those of a composite array instead, as they were stored.
  Selection old_;
  bool moved_ = false;  ///< `old_` has all the values, on the owners of that time.
};

}  // namespace hta::detail
