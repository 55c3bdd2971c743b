#include "fovea/data/study/listing/exclusions.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

const std::vector<std::string> kNameColumns = {"image", "sample"};
const std::vector<std::string> kClassColumns = {"class", "label"};

/// What a case without a table has in the column.
std::optional<std::string> folder_cell(const Case& listed, const std::string& column) {
  if (is_among_columns(kNameColumns, column)) {
    return without_validation_mark(listed.name);
  }
  return is_among_columns(kClassColumns, column) && !listed.label.empty()
             ? std::optional(listed.label)
             : std::nullopt;
}

std::string idle_exclusion_text(const Exclusion& exclusion, const std::vector<std::string>& seen,
                                const Cases& cases, const Path& data) {
  const std::string start = fmt::format("{}: --exclude {} matches nothing", data.string(),
                                        shell_quoted(exclusion.column + "=" + exclusion.value));
  if (!seen.empty()) {
    return fmt::format("{}, as the column has values such as {}; correct it or leave it out{}",
                       start, join_first(seen, 6), suggestion(exclusion.value, seen));
  }
  const std::vector<const Table*> tables = tables_of(cases);
  const std::vector<std::string> columns =
      tables.empty() ? std::vector<std::string>{"image", "class"} : tables.front()->columns;
  return fmt::format("{}, as there is no such column among {}; correct it or leave it out{}", start,
                     join_first(columns, 40), suggestion(exclusion.column, columns));
}

}  // namespace

Exclusion::Exclusion(const std::string& entry) {
  const std::size_t equals = entry.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw InputError("--exclude: '{}' is not COLUMN=VALUE", entry);
  }
  column = trim(entry.substr(0, equals));
  value = trim(entry.substr(equals + 1));
}

bool Exclusion::takes(const std::string& cell) const {
  return is_missing(value)
             ? is_missing(cell)
             : matches_pattern(folded_text(label_text(cell)), folded_text(label_text(value)));
}

void exclude_cases(Study& study, const std::vector<std::string>& entries, IdleExclusion idle,
                   const Path& data) {
  constexpr std::size_t kMostValuesKept = 100;
  std::vector<bool> excluded(study.cases.size());
  for (const std::string& entry : entries) {
    const Exclusion exclusion(entry);
    ColumnCells cells(exclusion.column);
    std::vector<std::string> seen;
    std::int64_t matches = 0;
    for (std::size_t index = 0; index < excluded.size(); ++index) {
      std::optional<std::string> cell = cells(study.cases[index]);
      cell = cell ? cell : folder_cell(study.cases[index], exclusion.column);
      if (cell && exclusion.takes(*cell)) {
        excluded[index] = true;
        ++matches;
      } else if (cell && seen.size() < kMostValuesKept && std::ranges::count(seen, *cell) == 0) {
        seen.push_back(*cell);
      }
    }
    if (matches > 0) {
      log_info(
          fmt::format("left out {} where {} is '{}'", matches, exclusion.column, exclusion.value));
    } else if (idle != IdleExclusion::allowed) {
      study.findings.push_back({FindingKind::left_out,
                                idle == IdleExclusion::error ? Severity::error : Severity::warning,
                                idle_exclusion_text(exclusion, seen, study.cases, data),
                                {data.string()}});
    }
  }
  study.left_out["excluded"] += std::count(excluded.begin(), excluded.end(), true);
  for (std::size_t index = 0; index < excluded.size(); ++index) {
    excluded[index] = excluded[index] && !study.keep_as_context(study.cases[index]);
  }
  const Case* first = study.cases.data();
  std::erase_if(study.cases, [&](const Case& listed) { return excluded[&listed - first]; });
}

std::vector<std::string> exclusions_by_label(const std::vector<std::string>& entries,
                                             const std::vector<std::string>& label_columns) {
  std::vector<std::string> kept = entries;
  std::erase_if(kept, [&](const std::string& entry) {
    return !is_among_columns(label_columns.empty() ? kClassColumns : label_columns,
                             Exclusion(entry).column);
  });
  return kept;
}

}  // namespace fovea
