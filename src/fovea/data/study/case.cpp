#include "fovea/data/study/case.h"

#include <fmt/format.h>

#include "fovea/io/unicode/unicode.h"

namespace fovea {

std::string Case::fingerprint_name() const {
  return is_named_by_cell ? compose_accents(name) : name;
}

std::string Case::place() const {
  const auto main = images.find(kMainImage);
  if (main == images.end() || main->second.path.empty()) {
    return origin.empty() ? name : origin;
  }
  const ImageSource& source = main->second;
  return source.row ? fmt::format("{}[{}]", source.path.string(), *source.row)
                    : source.path.string();
}

std::optional<std::string> Case::cell(std::string_view column) const {
  return ColumnCells(std::string(column))(*this);
}

std::optional<std::string> ColumnCells::operator()(const Case& listed) {
  for (const CaseRow& row : listed.rows) {
    const auto [entry, is_new] = places_.try_emplace(row.table.get());
    if (is_new) {
      entry->second = row.table->find_column(column_);
    }
    if (entry->second) {
      last_origin_ = &row;
      return row.row().cells[*entry->second];
    }
  }
  return std::nullopt;
}

std::string ColumnCells::origin() const { return last_origin_->table->where(last_origin_->row()); }

std::optional<double> ColumnCells::number() const {
  const Table* table = last_origin_->table.get();
  return table->number(last_origin_->row(), places_.at(table).value());
}

bool ColumnCells::is_numeric() {
  const Table* table = last_origin_->table.get();
  if (!numeric_.contains(table)) {
    numeric_[table] = table->is_numeric(places_.at(table).value());
  }
  return numeric_[table];
}

std::vector<const Table*> tables_of(const Cases& cases) {
  std::vector<const Table*> tables;
  for (const Case& listed : cases) {
    for (const CaseRow& row : listed.rows) {
      if (std::ranges::count(tables, row.table.get()) == 0) {
        tables.push_back(row.table.get());
      }
    }
  }
  return tables;
}

bool is_among_columns(const std::vector<std::string>& columns, std::string_view name) {
  return std::ranges::count(columns, column_key(name), column_key) > 0;
}

}  // namespace fovea
