#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/base/zip/zip_reader.h"
#include "fovea/io/table/table_numbers.h"
#include "fovea/io/table/table_records.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {

namespace {

constexpr std::uint64_t kMaxWorkbookPartBytes = std::uint64_t{512} << 20;

// Writers differ in their namespace prefixes.
bool has_local_name(std::string_view name, std::string_view local) {
  return name.substr(name.find(':') + 1) == local;
}

pugi::xml_node sheet_child(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node node) { return has_local_name(node.name(), name); });
}

// Characters that XML forbids are spelt _x000D_, in UTF-16.
std::optional<char32_t> take_sheet_escape(std::string_view& text) {
  unsigned code = 0;
  if (!text.starts_with("_x") || text.size() < 7 || text[6] != '_' ||
      std::from_chars(&text[2], &text[6], code, 16).ptr != &text[6]) {
    return std::nullopt;
  }
  text.remove_prefix(7);
  return code;
}

std::string unescape_sheet_text(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::optional<char32_t> code = take_sheet_escape(text);
    if (!code) {
      plain += text.front();
      text.remove_prefix(1);
    } else if (is_surrogate(*code)) {
      const char32_t low = take_sheet_escape(text).value_or(0);
      append_character(plain, join_surrogates(*code, low).value_or(U'\uFFFD'));
    } else if (*code != '\r' && *code != 0) {
      append_character(plain, *code);
    }
  }
  return plain;
}

// A string, or its differently formatted runs. Phonetic hints (rPh) are not part of it.
std::string sheet_string(pugi::xml_node item) {
  std::string text = sheet_child(item, "t").text().get();
  for (const pugi::xml_node run : item.children()) {
    text += has_local_name(run.name(), "r") ? sheet_child(run, "t").text().get() : "";
  }
  return unescape_sheet_text(text);
}

// With a fourth decimal where three could be taken for thousands, as in text that was typed.
std::string sheet_number(double value) {
  const std::string text = fmt::format("{}", value);
  return parse_written_number(text).value_or(WrittenNumber{}).is_ambiguous() ? text + '0' : text;
}

[[noreturn]] void fail_on_uncalculated(const std::string& name, std::int64_t line,
                                       std::string_view cell) {
  throw InputError(
      "{}:{}: the formula in {} was never calculated; open the workbook in a spreadsheet program, "
      "recalculate it and save it",
      name, line, cell);
}

struct CellPlace {
  std::size_t column = 0;
  std::int64_t line = 0;
};

/// Libraries that write formulas without calculating them store 0, and ask whoever opens the file
/// to calculate. Their caller may have supplied results, which a column shows by any other value.
class UnsetResults {
 public:
  void add(std::size_t column, std::int64_t line, std::string_view reference,
           std::string_view value) {
    if (value.empty() || value == "0") {
      first_zeros_.try_emplace(column, line, reference);
    } else {
      supplied_.insert(column);
    }
  }

  void require_none(const std::string& name) const {
    for (const auto& [column, place] : first_zeros_) {
      if (!supplied_.contains(column)) {
        fail_on_uncalculated(name, place.first, place.second);
      }
    }
  }

 private:
  std::map<std::size_t, std::pair<std::int64_t, std::string>> first_zeros_;
  std::set<std::size_t> supplied_;
};

class Workbook {
 public:
  explicit Workbook(const Path& path) : name_(path.string()), zip_(path) {
    if (!zip_.size("xl/workbook.xml")) {
      throw InputError("{}: it is a zip file, but no .xlsx workbook; save it as .xlsx or CSV",
                       name_);
    }
    const pugi::xml_document links = part("xl/_rels/workbook.xml.rels");
    for (const pugi::xml_node link : links.document_element().children()) {
      const std::string target = link.attribute("Target").value();
      const std::string place = target.starts_with('/') ? target.substr(1) : "xl/" + target;
      parts_[link.attribute("Id").value()] = place;
      if (std::string_view(link.attribute("Type").value()).ends_with("/sharedStrings")) {
        const pugi::xml_document strings = part(place);
        std::ranges::transform(strings.document_element().children(), std::back_inserter(strings_),
                               sheet_string);
      }
    }
  }

  std::vector<std::string> visible_sheets() {
    std::vector<std::string> sheets;
    const pugi::xml_document book = part("xl/workbook.xml");
    awaits_calculation_ =
        sheet_child(book.document_element(), "calcPr").attribute("fullCalcOnLoad").as_bool();
    for (const pugi::xml_node sheet : sheet_child(book.document_element(), "sheets").children()) {
      const auto link = sheet.find_attribute(
          [](pugi::xml_attribute attribute) { return has_local_name(attribute.name(), "id"); });
      if (std::string_view(sheet.attribute("state").as_string("visible")) == "visible") {
        sheets.push_back(parts_[link.value()]);
      }
    }
    return sheets;
  }

  std::vector<TableRow> rows(const std::string& sheet_part) const {
    const pugi::xml_document document = part(sheet_part);
    const pugi::xml_node sheet = document.document_element();
    TableRecords records(name_);
    UnsetResults unset;
    std::int64_t line = 0;
    for (const pugi::xml_node row : sheet_child(sheet, "sheetData").children()) {
      line = row.attribute("r").as_llong(line + 1);
      if (line < 0 || line > std::numeric_limits<std::int32_t>::max()) {
        throw InputError("{}: '{}' is not a row of a sheet", name_, line);
      }
      records.add(read_row(row, line, unset));
    }
    unset.require_none(name_);
    fill_merged(records.rows, sheet_child(sheet, "mergeCells"));
    return std::move(records.rows);
  }

 private:
  pugi::xml_document part(const std::string& part_name) const {
    const std::string bytes = zip_.read(part_name, kMaxWorkbookPartBytes);
    pugi::xml_document document;
    const pugi::xml_parse_result parsed = document.load_buffer(
        bytes.data(), bytes.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
    if (!parsed) {
      throw InputError("{}: the part '{}' is damaged ({})", name_, part_name, parsed.description());
    }
    return document;
  }

  CellPlace place_of(std::string_view reference) const {
    CellPlace place;
    std::string_view rest = reference;
    for (; !rest.empty() && rest[0] >= 'A' && rest[0] <= 'Z' && place.column <= kMaxTableColumns;
         rest.remove_prefix(1)) {
      place.column = place.column * 26 + static_cast<std::size_t>(rest[0] - 'A' + 1);
    }
    if (place.column == 0 || place.column > kMaxTableColumns) {
      throw InputError("{}: '{}' is not a cell of a sheet", name_, reference.substr(0, 20));
    }
    return {place.column - 1, parse_integer(rest).value_or(0)};
  }

  TableRow read_row(pugi::xml_node node, std::int64_t line, UnsetResults& unset) const {
    TableRow row{.line = line};
    std::size_t column = 0;
    std::size_t bytes = 0;
    for (const pugi::xml_node cell : node.children()) {
      if (const pugi::xml_attribute reference = cell.attribute("r")) {
        column = place_of(reference.value()).column;
      }
      std::string text = cell_text(cell, line);
      if (awaits_calculation_ && !sheet_child(cell, "f").empty()) {
        unset.add(column, line, cell.attribute("r").as_string("a cell"),
                  sheet_child(cell, "v").text().get());
      }
      if (!is_utf8(text)) {
        throw InputError("{}:{}: a cell's text is damaged; save the workbook again", name_, line);
      }
      bytes += text.size();
      if (column >= kMaxTableColumns || bytes > 64 * kMaxCellBytes) {
        throw InputError("{}:{}: the row is too long; the limits are {} columns and {} bytes",
                         name_, line, kMaxTableColumns, 64 * kMaxCellBytes);
      }
      if (!text.empty()) {
        row.cells.resize(std::max(row.cells.size(), column + 1));
        row.cells[column] = std::move(text);
      }
      ++column;
    }
    return row;
  }

  std::string cell_text(pugi::xml_node cell, std::int64_t line) const {
    const std::string_view type = cell.attribute("t").as_string("n");
    const std::string_view value = sheet_child(cell, "v").text().get();
    if (type == "inlineStr") {
      return sheet_string(sheet_child(cell, "is"));
    }
    if (value.empty()) {
      if (type != "str" && !sheet_child(cell, "f").empty()) {
        fail_on_uncalculated(name_, line, cell.attribute("r").as_string("a cell"));
      }
      return "";
    }
    if (type == "s") {
      const std::int64_t index = parse_integer(value).value_or(-1);
      if (index < 0 || index >= std::ssize(strings_)) {
        throw InputError("{}:{}: a cell refers to a text that the workbook lacks", name_, line);
      }
      return strings_[index];
    }
    if (type == "b") {
      return value == "0" ? "FALSE" : "TRUE";
    }
    const std::optional<double> number = type == "n" ? parse_real(value) : std::nullopt;
    return number && !parse_integer(value) ? sheet_number(*number) : unescape_sheet_text(value);
  }

  // A cell merged down several rows, such as a patient's id, holds for each of them.
  void fill_merged(std::vector<TableRow>& rows, pugi::xml_node merges) const {
    std::size_t copied = 0;
    for (const pugi::xml_node merge : merges.children()) {
      const std::vector<std::string> corners = split(merge.attribute("ref").value(), ':');
      const CellPlace first = place_of(corners.front());
      const std::int64_t last_line = place_of(corners.back()).line;
      const auto top = std::ranges::lower_bound(rows, first.line, {}, &TableRow::line);
      if (top == rows.end() || top->line != first.line || first.column >= top->cells.size()) {
        continue;
      }
      for (auto row = top + 1; row != rows.end() && row->line <= last_line; ++row) {
        copied += first.column + 1 + top->cells[first.column].size();
        if (copied > kMaxTableCells) {
          throw InputError("{}:{}: too many merged cells; unmerge them", name_, row->line);
        }
        row->cells.resize(std::max(row->cells.size(), first.column + 1));
        row->cells[first.column] = top->cells[first.column];
      }
    }
  }

  std::string name_;
  ZipReader zip_;
  std::map<std::string, std::string> parts_;
  std::vector<std::string> strings_;
  bool awaits_calculation_ = false;
};

}  // namespace

std::vector<TableRow> read_workbook(const Path& path, const HeaderScore& score) {
  Workbook workbook(path);
  std::vector<TableRow> first_with_data;
  for (const std::string& sheet : workbook.visible_sheets()) {
    std::vector<TableRow> rows = workbook.rows(sheet);
    const auto top = std::span(rows).first(std::min(rows.size(), kHeaderSearchRows));
    if (std::ranges::any_of(top, [&](const TableRow& row) { return score(row) > 0; })) {
      return rows;
    }
    if (first_with_data.size() < 2 && !rows.empty()) {
      first_with_data = std::move(rows);
    }
  }
  return first_with_data;
}

}  // namespace fovea
