#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include "hta/array/reductions.hpp"

namespace hta {
namespace detail {

template <class T>
struct Binned {
  index_t bin;
  T weight;
};

struct ToBin {
  template <class Integer, class T>
  Binned<T> operator()(Integer bin, const T& weight) const {
    return {static_cast<index_t>(bin), weight};
  }
};

/// One of the reducers for each bin. A leaf keeps only the bins that it meets, and between ranks
/// the bins' states travel end to end.
template <class Reducer, int N, class Bind>
class BinReduction final : public Reduction {
 public:
  BinReduction(Bind bind, const Traversal& way, index_t bins)
      : bind_(std::move(bind)), way_(way), bins_(bins) {}

  void prepare(index_t tasks) override { leaves_ = List<LeafSums>(tasks); }

  /// With more bins than elements, it hands on each element as it is.
  void run_leaf(const Leaf& leaf) const override {
    const Walk<N> walk(leaf, way_);
    auto rows = bind_(walk.binding(leaf));
    LeafSums& kept = leaves_[leaf.index] = {{}, leaf.repeat};
    List<Partial> sums(bins_ <= leaf.box().volume() ? bins_ : 0, Partial{});
    walk.for_each_row([&](const Point& at) {
      const auto row = rows(at);
      for (index_t i = 0; i < walk.length; ++i) {
        const auto [bin, weight] = row(i);
        if (bin < 0 || bin >= bins_)
          fail("bincount() has ", bins_, " bins, but an element belongs in bin ", bin);
        if (sums.empty()) {
          kept.entries.push_back({bin, static_cast<Partial>(weight)});
        } else {
          sums[bin] += static_cast<Partial>(weight);
        }
      }
    });
    for (index_t bin = 0; bin < std::ssize(sums); ++bin) {
      if (sums[bin] != Partial{}) kept.entries.push_back({bin, sums[bin]});
    }
  }

  std::size_t collected_bytes() const override {
    return bins_ * ReducerBytes<Reducer>::least_bytes();
  }

  void collect(Frame& frame, Buffer& out) const override {
    List<index_t> next(bins_ + 1, 0);
    for (const LeafSums& leaf : leaves_) {
      for (const auto& entry : leaf.entries) ++next[entry.bin + 1];
    }
    for (index_t bin = 0; bin < bins_; ++bin) next[bin + 1] += next[bin];
    List<std::pair<Partial, index_t>> sorted(next[bins_]);
    for (const LeafSums& leaf : leaves_) {
      for (const auto& entry : leaf.entries)
        sorted[next[entry.bin]++] = {entry.weight, leaf.repeat};
    }
    index_t k = 0;
    write(frame, out, [&](index_t bin, Reducer& state) {
      for (; k < next[bin]; ++k) state.add(sorted[k].first, sorted[k].second);
    });
  }

  void merge(Frame& frame, const Buffer& low, const Buffer& high, Buffer& out) const override {
    const std::byte* inputs[]{low.data(), high.data()};
    write(frame, out, [&](index_t, Reducer& state) {
      for (const std::byte*& at : inputs) at = ReducerBytes<Reducer>::add(state, at);
    });
  }

  void conclude(Frame& frame, const Buffer& all, Buffer& out) const override {
    using R = decltype(Reducer().result());
    auto* results = reinterpret_cast<R*>(frame.allocate(out, bins_ * sizeof(R)));
    const std::byte* at = all.data();
    for (index_t bin = 0; bin < bins_; ++bin) {
      Reducer state;
      at = ReducerBytes<Reducer>::add(state, at);
      results[bin] = state.result();
    }
  }

 private:
  using Partial = typename Reducer::Partial;

  struct LeafSums {
    List<Binned<Partial>> entries;
    index_t repeat;
  };

  void write(Frame& frame, Buffer& out, FunctionRef<void(index_t, Reducer&)> fill) const {
    List<std::byte> packed;
    packed.reserve(collected_bytes());
    for (index_t bin = 0; bin < bins_; ++bin) {
      Reducer state;
      fill(bin, state);
      std::byte bytes[sizeof(Reducer)];
      const std::size_t size = ReducerBytes<Reducer>::bytes(state);
      ReducerBytes<Reducer>::write(state, bytes);
      packed.append(bytes, bytes + size);
    }
    std::byte* const at = frame.allocate(out, packed.size());
    if (!packed.empty()) std::memcpy(at, packed.data(), packed.size());
  }

  Bind bind_;
  Traversal way_;
  index_t bins_;
  mutable List<LeafSums> leaves_;
};

/// Copies a buffer that every rank has to a whole vector.
HTA_ONCE void copy_from_buffer(const char* name, const Selection& vector, BufferRef values) {
  LeafStatement statement{.name = name, .target = vector};
  statement.buffers.push_back(std::move(values));
  for_each_leaf(std::move(statement), [](const Leaf& leaf) {
    const index_t element = leaf.frame.operand(0).element;
    std::memcpy(leaf.target().data, leaf.frame.buffer(0).data() + leaf.begin[0] * element,
                leaf.shape()[0] * element);
  });
}

template <class Reducer, class Node>
auto count_in_bins(const Node& pairs, index_t bins) {
  if (bins < 0 || bins > 1 << 24) fail("bincount() takes 0 to 2^24 bins, not ", bins);
  Runtime& runtime = runtime_in(pairs);
  return as_call(runtime, "bincount", [&] {
    LeafStatement statement;
    Traversal way;
    auto bind = lower_for_reading("bincount", pairs, false, statement, way);
    statement.signature = mix(statement.signature, bins);
    BufferRef sums = run_reduction(
        std::move(statement),
        new BinReduction<Reducer, Node::rank, decltype(bind)>(std::move(bind), way, bins));
    HTA<decltype(Reducer().result()), 1> result(runtime.context(), Index<1>{bins});
    copy_from_buffer("bincount", selection_of(result), std::move(sums));
    return result;
  });
}

}  // namespace detail

/// A vector whose element b is the sum of the `weights` where `bin` is b, added as `sum` does. A
/// bin outside [0, bins) is a `TaskError`.
template <detail::Shaped E, class Weights>
auto bincount(const E& bin, const Weights& weights, index_t bins) {
  using T = detail::Value<Weights>;
  static_assert(std::is_integral_v<detail::Value<E>>,
                "hta: bincount's first operand has integers; map() can round to them");
  static_assert(std::is_integral_v<T> || detail::Binary64OrLess<T>,
                "hta: bincount's weights are numbers of at most double precision");
  const auto pairs =
      detail::make_map<detail::ToBin>(detail::as_node(bin), detail::node_beside<bool>(weights));
  if constexpr (std::is_integral_v<T>) {
    return detail::count_in_bins<detail::IntegerSum<T>>(pairs, bins);
  } else {
    return detail::count_in_bins<detail::FloatingSum<T>>(pairs, bins);
  }
}

/// How many elements each bin has.
template <detail::Shaped E>
HTA<index_t, 1> bincount(const E& bin, index_t bins) {
  return bincount(bin, index_t{1}, bins);
}

}  // namespace hta
