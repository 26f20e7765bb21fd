#include "tce/fcidump.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <hta/io.hpp>
#include <iterator>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

namespace tce {
namespace {

using Lines = hta::TextReader;
using Visit = std::function<void(const Entry&)>;

constexpr const char* unflagged =
    ", as in an unrestricted file; those are read only with IUHF=1 and in Molpro's layout";

/// The header, a Fortran namelist: keys in capitals, each with the words that follow it.
class Header {
 public:
  /// Leaves `lines` on the header's last line.
  explicit Header(Lines& lines) : path_(lines.path()) {
    if (!lines.next_line()) lines.reject("the file is empty");
    std::vector<std::string> words = split(lines);
    if (words.empty() || (words[0] != "&FCI" && words[0] != "$FCI")) {
      lines.reject("an FCIDUMP file starts with &FCI");
    }
    while (!add(words)) {
      if (!lines.next_line()) lines.reject("the header has no &END or /: the file is truncated");
      words = split(lines);
    }
  }

  /// With Fortran's repeats: 3*1 is 1,1,1.
  std::vector<int> integers(const std::string& key) const {
    std::vector<int> result;
    for (const std::string& word : words_of(key)) {
      const std::size_t star = word.find('*');
      const int count = star == std::string::npos ? 1 : to_integer(key, word.substr(0, star));
      if (count < 1 || std::ssize(result) + count > Fcidump::max_orbitals) {
        reject(key + " has too many values");
      }
      result.insert(result.end(), count, to_integer(key, word.substr(star + 1)));
    }
    return result;
  }

  int integer(const std::string& key, std::optional<int> otherwise = std::nullopt) const {
    const std::vector<int> values = integers(key);
    if (values.empty() && otherwise) return *otherwise;
    if (values.size() != 1) reject("the header needs one value for " + key);
    return values[0];
  }

  /// True for .TRUE., T and any number but 0.
  bool is_set(const std::string& key) const {
    const std::vector<std::string> words = words_of(key);
    return !words.empty() && words[0].find_first_of("T123456789") != std::string::npos;
  }

  [[noreturn]] void reject(const std::string& cause) const {
    throw hta::Error(path_ + ": " + cause);
  }

 private:
  /// The line's words up to a comment, with = and / as words of their own.
  static std::vector<std::string> split(Lines& lines) {
    std::string spaced;
    for (std::string_view word = lines.word(); !word.empty(); word = lines.word()) {
      for (const unsigned char letter : word) {
        if (std::string_view("=/&$").find(static_cast<char>(letter)) != std::string::npos)
          spaced += ' ';
        spaced += letter == ',' ? ' ' : static_cast<char>(std::toupper(letter));
        if (letter == '=' || letter == '/') spaced += ' ';
      }
      spaced += ' ';
    }
    std::istringstream stream(spaced.substr(0, spaced.find('!')));
    return {std::istream_iterator<std::string>(stream), {}};
  }

  /// True at the end of the header.
  bool add(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      if (word == "/" || word == "&END" || word == "$END" || word == "$") return true;
      std::vector<std::string>& values = words_[key_];
      if (word == "=" && !values.empty()) {
        key_ = values.back();
        values.pop_back();
        words_[key_].clear();
      } else if (values.size() > std::size_t{4} * Fcidump::max_orbitals) {
        reject("the header has no &END or /");
      } else {
        values.push_back(word);
      }
    }
    return false;
  }

  std::vector<std::string> words_of(const std::string& key) const {
    const auto found = words_.find(key);
    return found == words_.end() ? std::vector<std::string>() : found->second;
  }

  int to_integer(const std::string& key, const std::string& word) const {
    int value = 0;
    const char* const end = word.data() + word.size();
    const auto result = std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, value);
    if (result.ec != std::errc{} || result.ptr != end) {
      reject(key + " has the value " + Lines::quoted(word) + ", which is not a 32-bit integer");
    }
    return value;
  }

  std::string path_;
  std::string key_;
  std::map<std::string, std::vector<std::string>> words_;
};

/// Complex values are written as (re,im) or as two numbers.
bool starts_with_complex_entry(Lines& lines) {
  if (!lines.next_data_line()) return false;
  if (lines.word().starts_with('(')) return true;
  const bool fraction_follows = lines.word().find('.') != std::string_view::npos;
  int further_words = 0;
  while (!lines.word().empty()) ++further_words;
  return fraction_follows && further_words == 4;
}

Entry read_entry(Lines& lines, int orbitals) {
  Entry entry{.value = lines.real("the integral")};
  if (!std::isfinite(entry.value)) lines.reject("the integral is not finite");
  for (int* orbital : {&entry.p, &entry.q, &entry.r, &entry.s}) {
    const hta::index_t number = lines.integer("one of the four orbitals");
    if (number < 0 || number > orbitals) {
      const bool spin_orbital = number > 0 && number <= hta::index_t{2} * orbitals;
      lines.reject("orbital ", number, " is outside NORB=", orbitals,
                   spin_orbital ? unflagged : "");
    }
    *orbital = static_cast<int>(number) - 1;
  }
  lines.expect_line_end("the four orbitals");
  if ((entry.p < 0 && entry.q >= 0) || (entry.q < 0 && entry.r >= 0) ||
      (entry.r < 0) != (entry.s < 0)) {
    lines.reject("the orbitals are none of p q r s, p q 0 0, p 0 0 0 and 0 0 0 0");
  }
  return entry;
}

/// The entry with `first` added to its orbitals p and q, and `second` to r and s.
Entry shifted(const Entry& x, int first, int second) {
  const auto add = [](int orbital, int shift) { return orbital < 0 ? orbital : orbital + shift; };
  return {x.value, add(x.p, first), add(x.q, first), add(x.r, second), add(x.s, second)};
}

void for_each_entry(hta::Context& ctx, Lines& lines, int orbitals, const Visit& visit) {
  lines.parse_together(
      ctx, [&] { return read_entry(lines, orbitals); }, visit);
}

void read_restricted(hta::Context& ctx, Lines& lines, int orbitals, const Visit& visit) {
  std::optional<double> core_energy;
  bool entries_follow_core = false;
  for_each_entry(ctx, lines, orbitals, [&](const Entry& entry) {
    if (entry.p < 0) {
      if (entries_follow_core && (*core_energy == 0 || *core_energy != entry.value)) {
        lines.reject("a second 0 0 0 0 line", unflagged);
      }
      core_energy = entry.value;
    }
    entries_follow_core = core_energy && entry.p >= 0;
    visit(entry);
  });
}

/// Five sections, each ended by a line of zeros, and then the core energy.
void read_unrestricted(hta::Context& ctx, Lines& lines, int n, const Visit& visit) {
  enum Section { alpha_alpha, beta_beta, alpha_beta, h_alpha, h_beta, core };
  int section = alpha_alpha;
  for_each_entry(ctx, lines, n, [&](const Entry& x) {
    const bool in_h = section == h_alpha || section == h_beta;
    if (x.p < 0 && (section == core || (section == h_beta && x.value != 0))) {
      section = core;
      visit(x);
    } else if (x.p < 0 && x.value == 0) {
      ++section;
    } else if (x.p < 0 || (x.q >= 0 && (x.r < 0 ? !in_h : section > alpha_beta))) {
      lines.reject("this unrestricted file is not in Molpro's layout: (aa|aa), (bb|bb), (aa|bb), ",
                   "h of alpha and h of beta, each ended by a line of zeros");
    } else if (x.q >= 0 || in_h) {  // Elsewhere, the spin of an orbital energy is unknown.
      visit(shifted(x, section == beta_beta || section == h_beta ? n : 0,
                    section == alpha_alpha ? 0 : n));
    }
  });
  if (section != core) {
    throw hta::Error(lines.path() + ": the file is truncated: it is unrestricted, and ends in " +
                     "section " + std::to_string(section + 1) + " of 5");
  }
}

}  // namespace

Fcidump::Fcidump(hta::Context& ctx, std::string path) : context_(&ctx), path_(std::move(path)) {
  if (std::filesystem::exists(path_) && !std::filesystem::is_regular_file(path_)) {
    throw hta::Error(path_ + " is not a regular file");
  }
  Lines lines(path_);
  const Header header(lines);
  if (header.is_set("TREL") || header.is_set("COMPLEX") || starts_with_complex_entry(lines)) {
    header.reject("complex integrals are not supported");
  }
  for (const int momentum : header.integers("SYMLZ")) {
    if (momentum != 0) header.reject(std::string(fourfold) + ": SYMLZ gives the orbitals an Lz");
  }
  orbitals_ = header.integer("NORB");
  electrons_ = header.integer("NELEC");
  spin_ = header.integer("MS2", 0);
  if (spin_ != 0) shells_ = Shells::restricted_open;
  if (header.is_set("UHF") || header.is_set("IUHF")) shells_ = Shells::unrestricted;
  const int most = shells_ == Shells::closed ? max_orbitals : max_orbitals / 2;
  const std::string size = "NORB=" + std::to_string(orbitals_);
  if (orbitals_ < 1 || orbitals_ > most) {
    header.reject(size + " is not between 1 and " + std::to_string(most));
  }
  if (electrons_ < 1 || electrons_ > 2 * orbitals_) {
    header.reject("NELEC=" + std::to_string(electrons_) + " does not fit " + size);
  }
  const int room = std::min(electrons_, 2 * orbitals_ - electrons_);
  if (spin_ < -room || spin_ > room || (electrons_ + spin_) % 2 != 0) {
    impossible_state_ = "MS2=" + std::to_string(spin_) +
                        " does not fit NELEC=" + std::to_string(electrons_) + " and " + size;
  } else if (shells_ == Shells::closed && header.integer("ISYM", 1) > 1) {
    impossible_state_ = "open-shell singlets are not supported: with MS2=0, ISYM must be 1";
  }
  symmetry_labels_ = header.integers("ORBSYM");
  if (symmetry_labels_.empty()) symmetry_labels_.assign(orbitals_, 1);
  if (std::ssize(symmetry_labels_) != orbitals_) {
    header.reject("ORBSYM has " + std::to_string(symmetry_labels_.size()) + " values for " + size);
  }
}

std::vector<int> Fcidump::filled_counts() const {
  if (shells_ == Shells::closed) return {electrons_ / 2};
  // The spins of a restricted file may trade names.
  const int excess = shells_ == Shells::unrestricted ? spin_ : std::abs(spin_);
  return {(electrons_ + excess) / 2, (electrons_ - excess) / 2};
}

void Fcidump::read(const Visit& visit) const {
  Lines lines(path_);
  const Header header(lines);
  const int n = orbitals_;
  if (shells_ == Shells::unrestricted) return read_unrestricted(*context_, lines, n, visit);
  if (shells_ == Shells::closed) return read_restricted(*context_, lines, n, visit);
  read_restricted(*context_, lines, n, [&](const Entry& x) {
    visit(x);
    if (x.p >= 0) visit(shifted(x, n, n));
    if (x.r < 0) return;
    visit(shifted(x, 0, n));
    visit(shifted(x, n, 0));
  });
}

}  // namespace tce
