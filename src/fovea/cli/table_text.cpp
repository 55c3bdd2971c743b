#include "fovea/cli/table_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "fovea/base/text/text.h"
#include "fovea/report/charts/markup.h"

namespace fovea {
namespace {

constexpr std::size_t kTerminalWidth = 100;
constexpr std::size_t kMostTerminalRows = 12;
/// Long cells are shortened to the first of these widths at which every column fits.
constexpr std::array<std::size_t, 3> kCellWidths = {80, 44, 22};
constexpr std::string_view kColumnGap = "  ";

using TextRows = std::vector<std::vector<std::string>>;

/// In a terminal's cells, of which a Chinese character takes two. {fmt} knows that when it pads.
std::size_t display_width(const std::string& text) {
  const std::size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

/// Keeps more of the end, where paths and the names of tensors differ.
std::string shortened_cell(const std::string& text, std::size_t width) {
  if (display_width(text) <= width) {
    return text;
  }
  const auto character_at = [&](std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) {
      --at;
    }
    return at;
  };
  const std::size_t start = width / 4;
  return text.substr(0, character_at(start)) + "…" +
         text.substr(character_at(text.size() - (width - start - 1)));
}

std::vector<std::size_t> column_widths(const TextRows& rows) {
  std::vector<std::size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], display_width(row[column]));
    }
  }
  return widths;
}

/// At least two.
std::size_t columns_that_fit(const std::vector<std::size_t>& widths) {
  std::size_t used = 0;
  for (std::size_t column = 0; column < widths.size(); ++column) {
    used += kColumnGap.size() + widths[column];
    if (used > kTerminalWidth && column >= 2) {
      return column;
    }
  }
  return widths.size();
}

TextRows with_cells_shortened(TextRows rows) {
  for (const std::size_t width : kCellWidths) {
    for (std::vector<std::string>& row : rows) {
      for (std::string& cell : row) {
        cell = shortened_cell(cell, width);
      }
    }
    const std::vector<std::size_t> widths = column_widths(rows);
    if (std::reduce(widths.begin(), widths.end()) + (widths.size() * kColumnGap.size()) <=
        kTerminalWidth) {
      break;
    }
  }
  return rows;
}

TextRows printable_rows(TextRows rows) {
  for (std::vector<std::string>& row : rows) {
    std::ranges::transform(row, row.begin(), printable);
  }
  return rows;
}

std::string aligned_rows(const TextRows& rows, const std::vector<std::size_t>& widths,
                         const std::vector<bool>& is_right, std::string_view indent) {
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line(indent);
    for (std::size_t column = 0; column < std::min(row.size(), widths.size()); ++column) {
      const std::string padding(widths[column] - display_width(row[column]), ' ');
      line += is_right[column] ? padding + row[column] : row[column] + padding;
      line += kColumnGap;
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace

std::string table_text(const TextTable& table, TableSize size) {
  const bool cuts = size == TableSize::cut;
  const std::size_t shown =
      cuts ? std::min(table.rows.size(), kMostTerminalRows) : table.rows.size();
  const bool has_head = !table.columns.empty();
  TextRows whole(has_head ? 1 : 0, table.columns);
  whole.insert(whole.end(), table.rows.begin(),
               table.rows.begin() + static_cast<std::ptrdiff_t>(shown));
  whole = printable_rows(std::move(whole));
  const TextRows rows = cuts ? with_cells_shortened(whole) : whole;

  std::vector<std::size_t> widths = column_widths(rows);
  const std::size_t columns = widths.size();
  widths.resize(cuts ? columns_that_fit(widths) : columns);
  std::vector<bool> is_right(widths.size());
  for (std::size_t column = 1; has_head && column < widths.size(); ++column) {
    is_right[column] = std::all_of(rows.begin() + 1, rows.end(), [&](const auto& row) {
      return column >= row.size() || row[column].empty() || is_figure(row[column]);
    });
  }

  std::vector<std::string> missing;
  if (shown < table.rows.size()) {
    missing.push_back(counted(static_cast<std::int64_t>(table.rows.size() - shown), "more row"));
  }
  if (widths.size() < columns) {
    missing.push_back(counted(static_cast<std::int64_t>(columns - widths.size()), "more column"));
  }
  if (rows != whole && missing.empty()) {
    missing.emplace_back("the whole texts");
  }
  return printable(table.title) + '\n' + aligned_rows(rows, widths, is_right, kColumnGap) +
         (missing.empty() ? "" : fmt::format("  … --json has {}\n", join(missing, " and ")));
}

std::string labelled_lines(const TextRows& rows) {
  const TextRows shown = printable_rows(rows);
  const std::vector<std::size_t> widths = column_widths(shown);
  return aligned_rows(shown, widths, std::vector<bool>(widths.size()), "");
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7F') {
      shown += "\uFFFD";
    } else {
      shown += letter;
    }
  }
  return shown;
}

}  // namespace fovea
