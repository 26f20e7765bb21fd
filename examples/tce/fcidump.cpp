#include "tce/fcidump.hpp"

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
                   spin_orbital ? ", as in an unrestricted file, which is not supported" : "");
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

}  // namespace

Fcidump::Fcidump(std::string path) : path_(std::move(path)) {
  if (std::filesystem::exists(path_) && !std::filesystem::is_regular_file(path_)) {
    throw hta::Error(path_ + " is not a regular file");
  }
  Lines lines(path_);
  const Header header(lines);
  if (header.is_set("UHF") || header.is_set("IUHF")) {
    header.reject("unrestricted integrals (UHF) are not supported");
  }
  if (header.is_set("TREL") || header.is_set("COMPLEX") || starts_with_complex_entry(lines)) {
    header.reject("complex integrals are not supported");
  }
  for (const int momentum : header.integers("SYMLZ")) {
    if (momentum != 0) header.reject(std::string(fourfold) + ": SYMLZ gives the orbitals an Lz");
  }
  orbitals_ = header.integer("NORB");
  electrons_ = header.integer("NELEC");
  spin_ = header.integer("MS2", 0);
  state_symmetry_ = header.integer("ISYM", 1);
  const std::string size = "NORB=" + std::to_string(orbitals_);
  if (orbitals_ < 1 || orbitals_ > max_orbitals) {
    header.reject(size + " is not between 1 and " + std::to_string(max_orbitals));
  }
  if (electrons_ < 1 || electrons_ > 2 * orbitals_) {
    header.reject("NELEC=" + std::to_string(electrons_) + " does not fit " + size);
  }
  symmetry_labels_ = header.integers("ORBSYM");
  if (symmetry_labels_.empty()) symmetry_labels_.assign(orbitals_, 1);
  if (std::ssize(symmetry_labels_) != orbitals_) {
    header.reject("ORBSYM has " + std::to_string(symmetry_labels_.size()) + " values for " + size);
  }
}

void Fcidump::read(const std::function<void(const Entry&)>& visit) const {
  Lines lines(path_);
  const Header header(lines);
  std::optional<double> core_energy;
  bool entries_follow_core = false;
  while (lines.next_data_line()) {
    const Entry entry = read_entry(lines, orbitals_);
    if (entry.p < 0) {
      // Molpro ends each spin's integrals with a line of zeros.
      if (entries_follow_core && (*core_energy == 0 || *core_energy != entry.value)) {
        lines.reject("a second 0 0 0 0 line, as in an unrestricted file, which is not supported");
      }
      core_energy = entry.value;
    }
    entries_follow_core = core_energy && entry.p >= 0;
    visit(entry);
  }
}

}  // namespace tce
