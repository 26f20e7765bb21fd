#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "hta/linalg/factor_block.hpp"
#include "hta/linalg/summa.hpp"
#include "hta/linalg/thin_product.hpp"
#include "hta/runtime/leaf_statement.hpp"

namespace hta::detail {

struct ProductOptions {
  bool overwrite = false;  ///< C's old values are ignored.
  Mask mask{};
  index_t lookahead = 0;  ///< This many leading columns of C are on the critical path.
};

/// One step of SUMMA: C stays, and one panel of each factor goes to the ranks that need it.
class PanelStep {
 public:
  enum Kernel { pack_tall, pack_wide, multiply };

  PanelStep(PlanBuilder& plan, const Summa& summa, const Strip& depth,
            const ProductOptions& options)
      : plan_(plan), summa_(summa), depth_(depth), options_(options) {}

  [[gnu::noinline]] void run(std::size_t most_charge) {
    const std::vector<FactorBlock> left = share_panel(0);
    const std::vector<FactorBlock> right = share_panel(1);
    for (const FactorBlock& b : right) {
      for (const FactorBlock& a : left) {
        if (summa_.owner(*a.strip, *b.strip) != plan_.rank()) continue;
        if (summa_.contributes(*a.strip, *b.strip, depth_)) add_multiplication(a, b);
      }
    }
    plan_.charge(std::min(packed_bytes_, most_charge));
    plan_.writes(summa_.target().view());
  }

  template <class T>
  static Shared<Kernels> kernels(T alpha) {
    using Gemm = DefaultKernel<T>;
    return blas_kernels(
        pack_block<T, Gemm::height>, pack_block<T, Gemm::width>, [alpha](Frame& frame) {
          const auto& job = frame.take<Multiplication>();
          if (job.tall.is_zero(frame) || job.wide.is_zero(frame)) {
            T zero{};
            if (job.overwrite) frame.fill(job.target.operand, reinterpret_cast<std::byte*>(&zero));
            return;
          }
          const auto block = job.target.open<T>(frame);
          const auto c = job.flip ? block.transposed() : block;
          const T* x = job.tall.open<T, Gemm::height>(frame);
          const T* y = job.wide.open<T, Gemm::width>(frame);
          if (job.overwrite) return Gemm::multiply(alpha, x, y, job.depth, true, c);
          multiply_masked(alpha, x, y, job.depth, job.flip ? job.mask.transposed() : job.mask, c);
        });
  }

 private:
  /// The kernel wants C's columns contiguous, so a row-major C is computed as its transpose.
  struct Multiplication {
    BlockHandle target;
    SliverHandle tall;
    SliverHandle wide;
    Mask mask;
    index_t depth;
    bool flip;
    bool overwrite;
  };

  std::vector<FactorBlock> share_panel(int side) {
    const Kernel pack = (side == 0) == summa_.target().column_major() ? pack_tall : pack_wide;
    std::vector<FactorBlock> blocks;
    for (const Strip& strip : strips_[side]) {
      const int owner = summa_.factor_owner(side, strip, depth_);
      const RankGroup readers = summa_.readers(side, strip, depth_);
      FactorBlock block{&summa_.factor(side), &strip};
      if (options_.lookahead == 0 && summa_.read_by_few(side) && readers.is_only(owner)) {
        if (owner == plan_.rank()) blocks.push_back(block);
        continue;
      }
      const bool critical = side == 0 ? options_.lookahead > 0 : strip.begin < options_.lookahead;
      block.share(plan_, depth_, pack, owner, readers,
                  critical ? urgency::critical : urgency::feeding);
      if (!block.buffer) continue;
      blocks.push_back(block);
      packed_bytes_ += block.bytes(depth_);
    }
    return blocks;
  }

  void add_multiplication(const FactorBlock& a, const FactorBlock& b) const {
    const MatrixView& c = summa_.target();
    const bool flip = !c.column_major();
    plan_.job(plan_.rank(), multiply,
              b.strip->begin < options_.lookahead ? urgency::critical : urgency::bulk);
    plan_.pass(Multiplication{
        c.use(plan_, *a.strip, *b.strip, options_.overwrite ? Access::overwrite : Access::update),
        (flip ? b : a).use(plan_, depth_), (flip ? a : b).use(plan_, depth_),
        summa_.mask(*a.strip, *b.strip), length(depth_), flip, options_.overwrite});
  }

  PlanBuilder& plan_;
  const Summa& summa_;
  const Strip& depth_;
  const ProductOptions& options_;
  Strips strips_[2]{summa_.own_strips(0), summa_.own_strips(1)};
  std::size_t packed_bytes_ = 0;
};

template <class T>
void clear_matrix(const MatrixView& c) {
  for_each_leaf({.name = "matmul", .target = c.view(), .absent = Absent::skip},
                [](const Leaf& leaf) {
                  T zero{};
                  leaf.frame.fill(0, reinterpret_cast<std::byte*>(&zero));
                });
}

/// C += alpha A B, one statement for each strip of the summed axis, so that temporary memory is a
/// few panels. C overlaps neither factor, and has every tile to which they contribute.
template <BlasScalar T>
void accumulate_product(const MatrixView& c, std::type_identity_t<T> alpha, const MatrixView& a,
                        const MatrixView& b, ProductOptions options = {}) {
  if (c.empty()) return;
  index_t deepest = 0;
  for (const Strip& depth : common_strips({a.leaves(1), b.leaves(0)}, max_depth)) {
    deepest = std::max(deepest, length(depth));
  }
  const index_t width = std::min(c.extent(0), c.extent(1));
  const index_t breadth = std::max(c.extent(0), c.extent(1));
  const bool whole = options.mask.keep == Mask::Keep::all;
  const bool long_sum = whole && breadth <= 1024 && a.extent(1) >= 64 * breadth;
  const bool thin = long_sum || (whole && (width == 1 || 4 * width <= deepest));
  // Each strip is a statement, and a long sum's kernels take any depth.
  const index_t depth_limit = long_sum ? 16 * max_depth : max_depth;
  const Summa summa = thin && width < c.extent(1)
                          ? Summa(c.transposed(), b.transposed(), a.transposed(), {}, depth_limit)
                          : Summa(c, a, b, options.mask, depth_limit);
  if (options.overwrite && (thin || !summa.first_step_covers_target())) {
    clear_matrix<T>(c);
    options.overwrite = false;
  }
  if (long_sum) return long_product(summa, alpha);
  if (thin) return thin_product(summa, alpha);
  Bindings bindings = step_bindings("matmul", {&c, &a, &b}, PanelStep::kernels<T>(alpha));
  for (const Strip& depth : summa.depths()) {
    submit(bindings, [&](PlanBuilder& plan) {
      PanelStep(plan, summa, depth, options).run(most_panel_charge(c));
    });
    options.overwrite = false;
  }
}

}  // namespace hta::detail
