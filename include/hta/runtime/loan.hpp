#pragma once

#include <cstddef>
#include <cstdint>

#include "hta/core/strided.hpp"
#include "hta/runtime/frame.hpp"
#include "hta/runtime/runtime.hpp"

// The notes with which ranks lend each other the leaves of one statement.

namespace hta::detail {

/// One rank's end of them.
class LoanNotes {
 public:
  enum class Kind : std::uint32_t {
    request,  ///< The borrower's number of threads, as an `index_t`.
    loan,     ///< The number of leaves, their `LentOperand`s, and the elements that they read.
    result,   ///< A `LeafResult` for each leaf, and what those point to.
  };

  /// Every rank makes its own at the same point of the program.
  LoanNotes(Runtime& runtime, std::uint64_t signature)
      : runtime_(runtime),
        statement_(runtime.position().statement),
        hash_(mix(runtime.position().hash, signature)) {}

  static Kind kind_of(const Note& note) { return static_cast<Kind>(note.index % 4); }
  /// A request, the loan that answers it and that loan's result have one number.
  static std::uint32_t number_of(const Note& note) { return note.index / 4; }

  Runtime& runtime() const { return runtime_; }
  Note blank() const { return {statement_, hash_}; }

  Note make(Kind kind, int to, std::uint32_t number) const {
    return {statement_, hash_, to, 4 * number + static_cast<std::uint32_t>(kind)};
  }

  /// Throws `std::bad_alloc`.
  std::byte* allocate(Note& note, index_t bytes) const {
    note.message = runtime_.pool().allocate(Transport::head_bytes + bytes);
    return note.payload();
  }

 private:
  Runtime& runtime_;
  std::uint64_t statement_;
  std::uint64_t hash_;
};

/// An operand of a leaf, halo included, as it lies in a note: dense, from the start of a line.
struct LentOperand {
  Extent axes[max_dims]{};
  index_t offset = 0;  ///< In the loan, if it is read.
  std::uint32_t element = 0;
  int dims = 0;
  int inner = 0;
  Access access = Access::none;

  LentOperand(const OperandView& view, Access use)
      : element(view.element), dims(view.dims), inner(view.inner), access(use) {
    const Point stride = dense_strides(view.shape(), dims, inner);
    for (int d = 0; d < dims; ++d) axes[d] = {view.axes[d].size, stride[d], view.axes[d].origin};
  }

  bool is_read() const { return access == Access::read || access == Access::update; }
  OperandView view(std::byte* data) const { return {data, axes, 0, element, dims, inner}; }
  Point shape() const { return view(nullptr).shape(); }
  Strided at(std::byte* data) const { return {data, dense_strides(shape(), dims, inner)}; }
  index_t bytes() const { return volume(shape(), dims) * element; }
  index_t room() const { return round_up(bytes(), cache_line); }
};

struct LeafResult {
  enum class Kind : index_t {
    declined,  ///< The borrower had no memory, so the owner runs it.
    done,      ///< The bytes are the operands that it writes, one after another.
    threw,     ///< The bytes are the exception's text.
  };

  Kind kind = Kind::declined;
  index_t offset = 0;
  index_t bytes = 0;
  index_t nanoseconds = 0;
};

}  // namespace hta::detail
