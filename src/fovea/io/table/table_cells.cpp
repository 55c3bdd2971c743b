// What the text of one cell means.
#include <algorithm>
#include <array>
#include <cmath>

#include "fovea/base/text/text.h"
#include "fovea/io/table/table.h"
#include "fovea/io/table/text_file.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

template <std::size_t Count>
bool is_one_of(std::string_view word, const std::array<const char*, Count>& words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

bool is_missing(std::string_view cell) {
  static constexpr std::array words = {"",
                                       "na",
                                       "n/a",
                                       "n.a.",
                                       "n.a",
                                       "nan",
                                       "-nan",
                                       "null",
                                       "(null)",
                                       "<na>",
                                       "\\n",
                                       "missing",
                                       "not available",
                                       "not applicable",
                                       "not recorded",
                                       "not reported",
                                       "no data",
                                       "n/d",
                                       "n.d.",
                                       "-",
                                       "--",
                                       "---",
                                       "–",
                                       "—",
                                       ".",
                                       "?",
                                       "#n/a",
                                       "#na",
                                       "#null!",
                                       "#div/0!",
                                       "#value!",
                                       "#ref!",
                                       "#num!",
                                       "#name?"};
  constexpr std::size_t longest = 16;
  if (cell.size() > longest || (!cell.empty() && cell[0] >= '0' && cell[0] <= '9')) {
    return false;
  }
  return is_one_of(lowercase(cell), words);
}

std::optional<bool> parse_boolean(std::string_view cell) {
  const std::string word = lowercase(label_text(cell));
  if (is_one_of(word, std::array{"1", "yes", "y", "true", "t"})) {
    return true;
  }
  if (is_one_of(word, std::array{"0", "no", "n", "false", "f"})) {
    return false;
  }
  return std::nullopt;
}

std::string label_text(std::string_view cell) {
  constexpr std::size_t npos = std::string_view::npos;
  // Full-width digits start with this byte.
  if (cell.starts_with('\xEF') && parse_integer(fold_case(cell))) {
    return fold_case(cell);
  }
  const std::size_t mark = cell.find_first_of(".,");
  if (mark != npos && mark + 1 < cell.size() && parse_integer(cell.substr(0, mark)) &&
      cell.find_first_not_of('0', mark + 1) == npos && cell.substr(mark) != ",000") {
    return std::string(cell.substr(0, mark));
  }
  // NumPy writes 1 as 1.000e+00. An id such as 12e3 has no sign there.
  if (cell.find("e+") != npos || cell.find("E+") != npos) {
    const std::optional<double> value = parse_real(cell);
    if (value && *value == std::floor(*value) && std::abs(*value) < 1e15) {
      return fmt::format("{}", std::llround(*value));
    }
  }
  return std::string(cell);
}

std::string folded_text(std::string_view text) {
  std::string folded;
  for (const char byte : fold_case(compose_accents(trim_blanks(text)))) {
    folded += byte;
    for (const std::string_view blank : {" ", "\t", "\n", "\u00A0"}) {
      folded.resize(folded.size() - (folded.ends_with(blank) ? blank.size() : 0));
    }
  }
  if (folded.size() > 1 && folded.ends_with('.')) {
    folded.pop_back();
  }
  return folded;
}

std::string column_key(std::string_view name) {
  std::string key = folded_text(name);
  // Between words only: "CD4-" and "CD4" are different things.
  const std::size_t last = key.find_last_not_of("_-");
  const std::string ending = last == std::string::npos ? key : key.substr(last + 1);
  std::erase_if(key, [](char letter) { return letter == '_' || letter == '-'; });
  return key + ending;
}

}  // namespace fovea
