#include "fovea/data/study/listing/case_tables.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/naming.h"
#include "fovea/io/folder.h"

namespace fovea {
namespace {

std::shared_ptr<const Table> read_case_table(const Path& path) {
  return std::make_shared<const Table>(read_table(path, sample_headers()));
}

/// The column that names most cases, as a column `id` may as well hold patients.
std::size_t naming_column(const Table& table, const NameIndex& index) {
  constexpr std::size_t kSampledRows = 100;
  const std::size_t usual = table.find_first_column(sample_headers()).value_or(0);
  std::pair<std::size_t, std::size_t> best = {0, usual};
  for (std::size_t step = 0; step < table.columns.size(); ++step) {
    const std::size_t column = (usual + step) % table.columns.size();
    std::set<std::size_t> named;
    for (std::size_t row = 0; row < std::min(table.rows.size(), kSampledRows); ++row) {
      try {
        const std::vector<std::size_t> found = index.find(table.rows[row].cells[column], "");
        named.insert(found.begin(), found.end());
      } catch (const InputError&) {
        // Said for the column that is chosen.
        continue;
      }
    }
    // Numbers in any column fit files that are named by numbers, so a usual header needs less.
    const std::size_t merit = named.size() * (step == 0 ? 4 : 1);
    best = merit > best.first ? std::pair(merit, column) : best;
  }
  return best.second;
}

}  // namespace

bool has_table_suffix(const Path& file) {
  static const std::set<std::string> suffixes = {".csv", ".tsv", ".tab", ".xlsx"};
  return std::filesystem::is_regular_file(file) &&
         suffixes.contains(lowercase(file.extension().string()));
}

std::vector<std::size_t> join_table(Listing& listing, const std::shared_ptr<const Table>& table) {
  const NameIndex index(names_of(listing.cases));
  const std::size_t column = naming_column(*table, index);
  listing.used_columns.push_back(table->columns[column]);
  std::vector<std::size_t> strays;
  for (std::size_t row = 0; row < table->rows.size(); ++row) {
    const std::vector<std::size_t> found =
        index.find(table->as_written(table->rows[row], column), table->where(table->rows[row]));
    for (const std::size_t position : found) {
      listing.cases[position].rows.push_back({table, row});
    }
    if (found.empty()) {
      strays.push_back(row);
    }
  }
  if (strays.size() == table->rows.size() && !listing.cases.empty()) {
    throw InputError("{}: no row names a sample of the data: found '{}', expected the like of '{}'",
                     table->where(table->rows.front()), table->rows.front().cells[column],
                     listing.cases.front().name);
  }
  return strays;
}

Listing list_cases(Reader& reader, const Path& data, bool is_validation) {
  if (reader.traits().reads_tables || !has_table_suffix(data)) {
    return reader.list(data, is_validation);
  }
  return cases_around_table(reader, data, is_validation);
}

Listing cases_around_table(Reader& reader, const Path& data, bool is_validation) {
  Listing listing = reader.list(data.has_parent_path() ? data.parent_path() : ".", is_validation);
  const std::shared_ptr<const Table> table = read_case_table(data);
  const std::vector<std::size_t> strays = join_table(listing, table);
  std::erase_if(listing.cases, [](const Case& listed) { return listed.rows.empty(); });
  for (const std::size_t row : strays) {
    const std::string origin = table->where(table->rows[row]);
    const std::string name = table->rows[row].cells[table->column(listing.used_columns.back())];
    listing.cases.push_back(
        {.name = name,
         .origin = origin,
         .rows = {{table, row}},
         .fault = Finding{FindingKind::missing,
                          Severity::error,
                          fmt::format("{}: there is no sample '{}' around the table", origin, name),
                          {name}}});
  }
  return listing;
}

void join_case_table(Listing& listing, const DataOptions& data) {
  if (!data.case_table.empty()) {
    join_table(listing, read_case_table(data.case_table));
  }
  const auto has_groups = [&](const Table* table) {
    return table->find_column(data.group_column).has_value();
  };
  if (data.group_column.empty() || std::ranges::any_of(tables_of(listing.cases), has_groups) ||
      !std::filesystem::is_directory(data.data)) {
    return;
  }
  std::vector<Path> files = list_files(data.data);
  std::erase_if(files, [](const Path& file) { return !has_table_suffix(file); });
  if (files.size() == 1) {
    join_table(listing, read_case_table(files.front()));
  }
}

Findings table_findings(const Table& table) {
  Findings findings;
  for (const std::string& warning : table.warnings) {
    findings.push_back({FindingKind::left_out, Severity::warning, warning, {table.path.string()}});
  }
  return findings;
}

}  // namespace fovea
