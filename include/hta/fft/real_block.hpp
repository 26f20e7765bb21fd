#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "hta/fft/block.hpp"
#include "hta/fft/real_line.hpp"

namespace hta::detail::fourier {

/// A trip through memory with a real transform along `axis`.
template <class P>
struct RealPass {
  int axis;
  /// The pencils in a vector are neighbours along it. It is -1 in one dimension.
  int partner;
  std::shared_ptr<const RealLine<P>> line;
  /// The real numbers in an element of the source and of the target.
  int parts[2];
  /// The complex side's elements along `axis`, and its transform along `partner`, if any.
  index_t frequencies = 0;
  SheetTransforms<P> sheet{};
};

/// The pencils of one sheet of a real pass's source or target.
template <class P>
class Pencils {
 public:
  using Real = typename P::Real;
  using Complex = typename P::Complex;

  Pencils(const RealPass<P>& pass, int parts)
      : axis_(pass.axis), partner_(pass.partner), parts_(parts) {}

  /// Takes all of each pencil that meets `sheet`.
  void cut(const Elements& elements, AnyBox sheet) {
    sheet.end[axis_] = open_end;
    first_ = partner_ < 0 ? 0 : sheet.begin[partner_];
    pieces_.clear();
    for (const PieceView& piece : elements.pieces) {
      if (piece.box.overlaps(sheet))
        pieces_.push_back(restricted(piece, sheet, parts_ * sizeof(Real)));
    }
    lines_.clear();
    for (const PieceView& piece : pieces_) {
      if (piece.memory.stride[axis_] != 1 || piece.box.begin[axis_] != 0 || partner_ < 0) {
        return lines_.clear();
      }
      const Interval held = lines_of(piece);
      if (std::ssize(lines_) < held.end) lines_.resize(held.end);
      for (index_t line = held.begin; line < held.end; ++line) {
        lines_[line] = reinterpret_cast<Complex*>(
            piece.memory.as<Real>() + (line - held.begin) * piece.memory.stride[partner_] * parts_);
      }
      width_ = ceil_div(piece.box.extent(axis_) * parts_, 2);
    }
  }

  /// Nothing, unless each pencil is contiguous.
  Lookahead<Complex> lookahead(index_t line, index_t count) const {
    count = std::min(count, std::ssize(lines_) - line);
    if (count <= 0) return {};
    return {lines_.data() + line, count, 0, width_};
  }

  /// Copies a vector's worth of pencils, from `line` on, into `panel` or out of it.
  void move(index_t line, P* panel, bool into_panel) const {
    for (const PieceView& piece : pieces_) {
      const Interval held = lines_of(piece);
      const index_t begin = std::max(held.begin, line);
      Point shape{std::min(held.end, line + P::lanes) - begin, piece.box.extent(axis_), 0, 0, 0, 0};
      if (shape[0] <= 0) continue;
      Strided lying{piece.memory.data};
      lying.stride[0] = partner_ < 0 ? 0 : piece.memory.stride[partner_] * parts_;
      lying.stride[1] = piece.memory.stride[axis_] * parts_;
      lying.data += (begin - held.begin) * lying.stride[0] * index_t{sizeof(Real)};
      Strided staged{reinterpret_cast<std::byte*>(panel), {1, P::lanes * parts_, 0, 0, 0, 0}};
      staged.data += (begin - line + piece.box.begin[axis_] * staged.stride[1]) * sizeof(Real);
      // Adjacent complex numbers are a row of real ones; otherwise the two parts go separately.
      int copies = parts_;
      if (lying.stride[1] == parts_) {
        shape[1] *= std::exchange(copies, 1);
        lying.stride[1] = 1;
        staged.stride[1] = P::lanes;
      }
      for (; copies > 0; --copies, lying.data += sizeof(Real), staged.data += sizeof(P) / 2)
        copy_strided(into_panel ? staged : lying, into_panel ? lying : staged, shape, 2,
                     sizeof(Real));
    }
  }

 private:
  Interval lines_of(const PieceView& piece) const {
    if (partner_ < 0) return {0, 1};
    return {piece.box.begin[partner_] - first_, piece.box.end[partner_] - first_};
  }

  int axis_;
  int partner_;
  int parts_;
  index_t first_ = 0;
  std::vector<PieceView> pieces_;
  std::vector<Complex*> lines_;
  index_t width_ = 0;
};

/// The tile kernel of a real pass. It goes a sheet at a time, and transforms the sheet's complex
/// columns while it is in cache: after the rows, in the target, or before them, into a buffer.
template <class P>
class RealBlockKernel {
 public:
  using Complex = typename P::Complex;

  RealBlockKernel(const RealPass<P>& pass, const Elements& source, const Elements& target)
      : pass_(pass),
        source_(source),
        target_(target),
        from_(pass, pass.parts[0]),
        to_(pass, pass.parts[1]),
        next_(pass, pass.parts[1]),
        in_(pass.line->work_size()),
        out_(pass.line->work_size()) {}

  void run(AnyBox box) {
    const bool columns_first = pass_.sheet.columns && pass_.parts[0] == 2;
    std::optional<BlockKernel<P>> columns;
    if (pass_.sheet.columns) {
      box.end[pass_.axis] = pass_.frequencies;
      columns.emplace(pass_.sheet, columns_first ? source_ : target_,
                      columns_first ? buffered_ : target_);
    }
    Point sheets = box.shape();
    sheets[pass_.axis] = 1;
    const index_t height = pass_.partner < 0 ? 1 : std::exchange(sheets[pass_.partner], 1);
    Point at;
    next_.cut(target_, sheet_box(box, at));
    for (bool more = true; more;) {
      const AnyBox sheet = sheet_box(box, at);
      std::swap(to_, next_);
      more = advance(at, sheets, box.dims);
      if (more) next_.cut(target_, sheet_box(box, at));
      if (columns_first) {
        place_buffer(sheet);
        columns->run(sheet);
      }
      from_.cut(columns_first ? buffered_ : source_, sheet);
      transform_rows(height, columns_first ? to_ : from_);
      if (columns && !columns_first) {
        const Lookahead<Complex> later = next_.lookahead(0, more ? height : 0);
        columns->run(sheet, &later);
      }
    }
  }

 private:
  AnyBox sheet_box(const AnyBox& box, const Point& at) const {
    return sheet_at(box, {pass_.axis, pass_.partner}, at);
  }

  /// `distant` is the side that is not in cache.
  void transform_rows(index_t height, const Pencils<P>& distant) {
    for (index_t line = 0; line < height; line += P::lanes) {
      from_.move(line, in_.data(), true);
      Lookahead<Complex> lookahead = distant.lookahead(line + P::lanes, P::lanes);
      pass_.line->apply(in_.data(), out_.data(), lookahead);
      to_.move(line, out_.data(), false);
    }
  }

  /// Its lines are an odd number of packs apart.
  void place_buffer(const AnyBox& sheet) {
    const index_t packs = ceil_div(pass_.frequencies, P::lanes) | 1;
    buffer_.resize(packs * sheet.extent(pass_.partner));
    Strided memory{reinterpret_cast<std::byte*>(buffer_.data())};
    memory.stride[pass_.axis] = 1;
    memory.stride[pass_.partner] = packs * P::lanes;
    buffered_.pieces.assign(1, {sheet, memory});
  }

  const RealPass<P>& pass_;
  const Elements& source_;
  const Elements& target_;
  Elements buffered_;
  Pencils<P> from_;
  Pencils<P> to_;
  Pencils<P> next_;
  std::vector<P> in_;
  std::vector<P> out_;
  std::vector<P> buffer_;
};

}  // namespace hta::detail::fourier
