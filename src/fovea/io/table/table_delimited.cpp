#include <algorithm>
#include <map>
#include <tuple>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/table/table_records.h"

namespace fovea {
namespace {

class DelimitedScanner {
 public:
  DelimitedScanner(std::string_view text, char delimiter, std::string name)
      : rest_(text), delimiter_(delimiter), name_(std::move(name)) {}

  bool at_end() const { return rest_.empty(); }

  TableRow next_row() {
    TableRow row{.line = line_};
    if (is_remark()) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size() - 1) + 1);
      ++line_;
      return row;
    }
    for (bool more = true; more;) {
      if (row.cells.size() == kMaxTableColumns) {
        throw InputError("{}:{}: more than {} columns, which is the limit", name_, row.line,
                         kMaxTableColumns);
      }
      row.cells.push_back(next_cell());
      more = rest_.starts_with(delimiter_);
      rest_.remove_prefix(rest_.empty() ? 0 : 1);
    }
    ++line_;
    return row;
  }

 private:
  // Excel's "sep=;", a code fence, or a comment that cannot be a row.
  bool is_remark() const {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    return (line_ == 1 && line.starts_with("sep=")) || line.starts_with("```") ||
           (line.starts_with("# ") && line.find(delimiter_) == std::string_view::npos);
  }

  std::string_view take_plain() {
    const auto end = std::ranges::find_if(
        rest_, [this](char letter) { return letter == delimiter_ || letter == '\n'; });
    const std::string_view plain(rest_.begin(), end);
    rest_.remove_prefix(plain.size());
    return plain;
  }

  std::string next_cell() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    // ="007" is how exports keep Excel from dropping leading zeros.
    rest_.remove_prefix(rest_.starts_with("=\"") ? 1 : 0);
    if (!rest_.starts_with('"')) {
      return std::string(take_plain());
    }
    const std::int64_t opened = line_;
    std::string cell = take_quoted();
    const std::string_view after = take_plain();
    if (line_ != opened && !trim(after).empty()) {
      fail_on_open_quote(opened);
    }
    return cell.append(after);
  }

  std::string take_quoted() {
    std::string cell;
    for (bool doubled = true; doubled;) {
      const std::size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) {
        fail_on_open_quote(line_);
      }
      cell += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      doubled = rest_.starts_with('"');
      cell += doubled ? "\"" : "";
    }
    line_ += std::ranges::count(cell, '\n');
    return cell;
  }

  [[noreturn]] void fail_on_open_quote(std::int64_t line) const {
    throw InputError("{}:{}: a cell starts with a quote (\") that is not closed", name_, line);
  }

  std::string_view rest_;
  char delimiter_;
  std::string name_;
  std::int64_t line_ = 1;
};

// Expected names that it reveals, rows that it cuts, rows that it cuts equally, and no fault.
using DelimiterFit = std::tuple<std::size_t, std::size_t, std::size_t, bool>;

DelimiterFit delimiter_fit(std::string_view text, char delimiter, const HeaderScore& score) {
  DelimitedScanner scanner(text, delimiter, "");
  TableRecords records("");
  bool faulty = false;
  try {
    while (!scanner.at_end() && records.rows.size() < 2 * kHeaderSearchRows) {
      records.add(scanner.next_row());
    }
  } catch (const InputError&) {
    // The rows so far decide. If this delimiter wins, the real pass reports the fault.
    faulty = true;
  }
  std::size_t names = 0;
  std::size_t cut = 0;
  std::size_t equal = 0;
  std::map<std::size_t, std::size_t> rows_by_width;
  for (const TableRow& row : records.rows) {
    if (row.cells.size() > 1) {
      names = std::max(names, score(row));
      equal = std::max(equal, ++rows_by_width[row.cells.size()]);
      ++cut;
    }
  }
  return {names, cut, equal, !faulty && cut > 0};
}

char find_delimiter(std::string_view text, const HeaderScore& score) {
  if (text.starts_with("sep=") && text.size() > 5 && text[5] == '\n') {
    return text[4];
  }
  // Commas come last, as they also stand inside numbers.
  char best = ',';
  DelimiterFit best_fit{};
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const DelimiterFit fit = delimiter_fit(text, delimiter, score);
    if (fit > best_fit) {
      best = delimiter;
      best_fit = fit;
    }
  }
  return best;
}

// A row takes many times more memory than its text, so a table that may be too large is counted
// before any is kept.
void require_table_within_limits(std::string_view text, char delimiter, const std::string& name) {
  const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
  const auto cuts = static_cast<std::size_t>(std::ranges::count(text, delimiter));
  if (lines <= kMaxTableRows && lines + cuts < kMaxTableCells) {
    return;
  }
  DelimitedScanner scanner(text, delimiter, name);
  TableRecords records(name);
  while (!scanner.at_end()) {
    TableRow row = scanner.next_row();
    records.count(row);
  }
}

}  // namespace

DelimitedText parse_delimited(std::string_view text, const std::string& name,
                              const HeaderScore& score) {
  const char delimiter = find_delimiter(text, score);
  require_table_within_limits(text, delimiter, name);
  DelimitedScanner scanner(text, delimiter, name);
  TableRecords records(name);
  while (!scanner.at_end()) {
    records.add(scanner.next_row());
  }
  return {std::move(records.rows), delimiter};
}

}  // namespace fovea
