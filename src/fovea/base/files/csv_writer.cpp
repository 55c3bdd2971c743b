#include "fovea/base/files/csv_writer.h"

#include <fmt/format.h>

#include <cmath>

#include "fovea/base/text/escapes.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

// Text that only looks guarded is guarded too, so that it comes back unchanged.
bool needs_formula_guard(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' \t\r\n");
  return first != std::string_view::npos &&
         std::string_view("=+-@").find(text[first]) != std::string_view::npos && !parse_real(text);
}

}  // namespace

std::string csv_cell(std::string_view text) {
  std::string cell = escaped_text(text);
  cell.insert(0, needs_formula_guard(cell) ? "'" : "");
  // Semicolons and tabs too: they separate cells where spreadsheets use decimal commas.
  if (cell.find_first_of(",;\t\"\r\n") != std::string::npos || cell.starts_with('#')) {
    return '"' + join(split(cell, '"'), "\"\"") + '"';
  }
  return cell;
}

std::string_view without_formula_guard(std::string_view cell) {
  return cell.starts_with('\'') && needs_formula_guard(cell) ? cell.substr(1) : cell;
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::string line;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    line += index > 0 ? "," : "";
    line += csv_cell(cells[index]);
  }
  return line + '\n';
}

std::string csv_number(double value) { return std::isnan(value) ? "" : fmt::format("{}", value); }

std::string csv_number(float value) { return std::isnan(value) ? "" : fmt::format("{}", value); }

CsvWriter::CsvWriter(const Path& path, const std::vector<std::string>& header)
    : file_(path), pending_(csv_line(header)) {}

void CsvWriter::write_row(const std::vector<std::string>& cells) {
  constexpr std::size_t block_bytes = std::size_t{1} << 16;
  pending_ += csv_line(cells);
  if (pending_.size() >= block_bytes) {
    file_.write(pending_);
    pending_.clear();
  }
}

void CsvWriter::commit() {
  file_.write(pending_);
  pending_.clear();
  file_.commit();
}

}  // namespace fovea
