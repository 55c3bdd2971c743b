#include "fovea/io/table/table_numbers.h"

#include <algorithm>
#include <string>

#include "fovea/base/text/text.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

// The ASCII spelling, with a space for every mark that can only group digits.
std::string plain_number_text(std::string_view cell) {
  std::string text;
  for (std::size_t position = 0; position < cell.size();) {
    const char32_t character = next_character(cell, position).value_or('?');
    if (character >= 0xFF01 && character <= 0xFF5E) {  // Full-width forms.
      text += static_cast<char>(character - 0xFEE0);
    } else if (character == U'−' || character == U'–') {
      text += '-';
    } else if (std::u32string_view(U"\u00A0\u2009\u202F'’").find(character) != std::string::npos) {
      text += ' ';
    } else {
      text += character < 0x80 ? static_cast<char>(character) : '?';
    }
  }
  if (text.starts_with('(') && text.ends_with(')')) {
    return "-" + text.substr(1, text.size() - 2);
  }
  return text.ends_with('-') ? "-" + text.substr(0, text.size() - 1) : text;
}

std::optional<std::string> without_digit_groups(const std::string& whole, char group_mark) {
  const std::vector<std::string> groups =
      split(whole, whole.find(' ') != std::string::npos ? ' ' : group_mark);
  if (groups.size() > 1) {
    const std::string& first = groups.front();
    const std::size_t sign = first.starts_with('-') || first.starts_with('+') ? 1 : 0;
    const auto is_group = [](const std::string& digits) {
      return digits.size() == 3 && digits.find_first_not_of("0123456789") == std::string::npos;
    };
    if (first.size() == sign || first.size() > sign + 3 || first[sign] == '0' ||
        !std::all_of(groups.begin() + 1, groups.end(), is_group)) {
      return std::nullopt;
    }
  }
  return join(groups, "");
}

std::optional<double> value_with_mark(const std::string& text, char decimal_mark, char group_mark) {
  const std::size_t mark = text.find(decimal_mark);
  const auto whole = without_digit_groups(text.substr(0, mark), group_mark);
  if (!whole || whole->find(group_mark) != std::string::npos) {
    return std::nullopt;
  }
  return parse_real(mark == std::string::npos ? *whole : *whole + '.' + text.substr(mark + 1));
}

struct MarkEvidence {
  bool point = false;
  bool comma = false;
  bool ambiguous_point = false;
  bool ambiguous_comma = false;
  bool whole_numbers = false;
  bool text = false;
  /// As in "1,234.5".
  bool both_marks = false;

  DecimalMark shown() const {
    return point == comma ? DecimalMark::unknown : point ? DecimalMark::point : DecimalMark::comma;
  }
};

MarkEvidence column_evidence(const Table& table, std::size_t column) {
  MarkEvidence evidence;
  for (const TableRow& row : table.rows) {
    const std::string& cell = row.cells[column];
    if (const auto number = parse_written_number(cell)) {
      evidence.point |= !number->with_comma;
      evidence.comma |= !number->with_point;
      evidence.both_marks |=
          cell.find('.') != std::string::npos && cell.find(',') != std::string::npos;
      if (number->is_ambiguous()) {
        const bool has_comma = plain_number_text(cell).find(',') != std::string::npos;
        (has_comma ? evidence.ambiguous_comma : evidence.ambiguous_point) = true;
      } else {
        evidence.whole_numbers |= number->with_point && number->with_comma;
      }
    } else if (!evidence.text) {
      evidence.text = !is_missing(cell);
    }
  }
  return evidence;
}

DecimalMark choose_mark(const MarkEvidence& own, const MarkEvidence& all, TableKind kind) {
  const DecimalMark elsewhere = all.shown();
  if (own.point || own.comma) {
    return own.shown();
  }
  if (own.ambiguous_point && own.ambiguous_comma) {
    return DecimalMark::unknown;
  }
  const DecimalMark as_decimal = own.ambiguous_comma ? DecimalMark::comma : DecimalMark::point;
  if (elsewhere == as_decimal || (all.both_marks && elsewhere != DecimalMark::unknown)) {
    return elsewhere;
  }
  if (kind != TableKind::semicolons && own.ambiguous_point && elsewhere == DecimalMark::unknown) {
    return DecimalMark::point;
  }
  if (kind == TableKind::other_text && own.ambiguous_point) {
    return own.whole_numbers ? DecimalMark::unknown : DecimalMark::point;
  }
  // "1.200" beside "41" counts thousands if the other columns have decimal commas.
  return own.whole_numbers ? elsewhere : DecimalMark::unknown;
}

}  // namespace

std::optional<WrittenNumber> parse_written_number(std::string_view cell) {
  constexpr std::size_t longest = 100;
  if (cell.empty() || cell.size() > longest || is_missing(cell)) {
    return std::nullopt;
  }
  const std::string text = plain_number_text(cell);
  if (text.find_first_not_of("0123456789+-., eEinfINFtyTY") != std::string::npos) {
    return std::nullopt;
  }
  const WrittenNumber number{value_with_mark(text, '.', ','), value_with_mark(text, ',', '.')};
  return number.with_point || number.with_comma ? std::optional(number) : std::nullopt;
}

void find_decimal_marks(Table& table, TableKind kind) {
  std::vector<MarkEvidence> columns(table.columns.size());
  MarkEvidence all;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    columns[column] = column_evidence(table, column);
    all.point |= columns[column].point && !columns[column].text;
    all.both_marks |= columns[column].both_marks && !columns[column].text;
    all.comma |= columns[column].comma && !columns[column].text;
  }
  table.decimal_marks.resize(columns.size());
  std::ranges::transform(columns, table.decimal_marks.begin(),
                         [&](const MarkEvidence& own) { return choose_mark(own, all, kind); });
}

}  // namespace fovea
