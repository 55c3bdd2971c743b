#include <map>
#include <unordered_map>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/data/study/split/split.h"
#include "fovea/io/path_index.h"
#include "fovea/io/table/table.h"

namespace fovea {
namespace {

const std::vector<std::string>& sample_headers() {
  static const std::vector<std::string> names = {
      "sample", "image", "image_name", "image_id", "image_filename", "image_path", "filename",
      "file",   "path",  "name",       "id"};
  return names;
}

const std::vector<std::string>& subset_headers() {
  static const std::vector<std::string> names = {"subset", "split", "set", "partition", "phase"};
  return names;
}

struct SplitColumns {
  std::size_t sample;
  std::size_t subset;
};

SplitColumns find_split_columns(const Table& table) {
  const auto named_subset = table.find_first_column(subset_headers());
  const std::size_t subset = named_subset ? *named_subset : table.column("subset");
  if (const auto sample = table.find_first_column(sample_headers())) {
    return {*sample, subset};
  }
  return {table.columns.size() == 2 ? 1 - subset : table.column("sample"), subset};
}

// Gives each distinct sample name the row that places it.
class SplitMatcher {
 public:
  SplitMatcher(const Table& table, const std::vector<std::string>& samples)
      : table_(table), columns_(find_split_columns(table)) {
    for (const std::string& sample : samples) {
      if (numbers_.try_emplace(sample, names_.size()).second) {
        names_.push_back(sample);
      }
    }
    placed_by_.resize(names_.size());
    std::vector<const TableRow*> inexact;
    for (const TableRow& row : table.rows) {
      if (const auto found = numbers_.find(row.cells[columns_.sample]); found != numbers_.end()) {
        place(found->second, row);
      } else {
        inexact.push_back(&row);
      }
    }
    if (!inexact.empty()) {
      match_inexact(inexact);
    }
  }

  std::optional<Subset> subset_of(const std::string& sample) const {
    const TableRow* row = placed_by_[numbers_.at(sample)];
    return row == nullptr ? std::nullopt : std::optional(subset_in(*row));
  }

 private:
  Subset subset_in(const TableRow& row) const {
    const std::string& cell = row.cells[columns_.subset];
    if (const auto subset = parse_subset(cell)) {
      return *subset;
    }
    throw InputError("{}: '{}' in column '{}' is not train, val or test", table_.where(row), cell,
                     table_.columns[columns_.subset]);
  }

  void place(std::size_t sample, const TableRow& row) {
    const TableRow* earlier = placed_by_[sample];
    if (earlier != nullptr && subset_in(*earlier) != subset_in(row)) {
      throw InputError("{}: '{}' is put in {}, but line {} puts it in {}", table_.where(row),
                       names_[sample], subset_name(subset_in(row)), earlier->line,
                       subset_name(subset_in(*earlier)));
    }
    placed_by_[sample] = &row;
  }

  void match_inexact(const std::vector<const TableRow*>& rows) {
    const PathIndex index(names_);
    std::vector<const TableRow*> unmatched;
    for (const TableRow* row : rows) {
      const std::string& cell = row->cells[columns_.sample];
      const std::vector<std::size_t> found = index.ending_in(path_parts(cell));
      const std::vector<std::size_t> fitting =
          found.empty() ? index.moved_from(path_parts(cell)) : found;
      if (fitting.size() > 1) {
        throw InputError("{}: '{}' fits both '{}' and '{}'; write its whole path",
                         table_.where(*row), cell, names_[fitting[0]], names_[fitting[1]]);
      }
      if (fitting.empty()) {
        unmatched.push_back(row);
      } else {
        place(fitting.front(), *row);
      }
    }
    report(unmatched);
  }

  void report(const std::vector<const TableRow*>& unmatched) const {
    if (unmatched.empty() || names_.empty()) {
      return;
    }
    const TableRow& first = *unmatched.front();
    if (unmatched.size() == table_.rows.size()) {
      throw InputError(
          "{}: no row names a sample of the data: found '{}', expected the like of '{}'",
          table_.where(first), first.cells[columns_.sample], names_.front());
    }
    log_warning(fmt::format("{}: '{}' is not among the samples ({} such rows in all)",
                            table_.where(first), first.cells[columns_.sample], unmatched.size()));
  }

  const Table& table_;
  SplitColumns columns_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::vector<const TableRow*> placed_by_;
};

}  // namespace

std::string subset_name(Subset subset) {
  return subset == Subset::train ? "train" : subset == Subset::val ? "val" : "test";
}

std::optional<Subset> parse_subset(const std::string& text) {
  static const std::map<std::string, Subset> spellings = {
      {"train", Subset::train}, {"training", Subset::train}, {"val", Subset::val},
      {"valid", Subset::val},   {"validate", Subset::val},   {"validation", Subset::val},
      {"dev", Subset::val},     {"test", Subset::test},      {"testing", Subset::test},
      {"holdout", Subset::test}};
  const auto found = spellings.find(column_key(text));
  return found == spellings.end() ? std::nullopt : std::optional(found->second);
}

void write_split(const Path& path, const SplitTable& split) {
  CsvWriter writer(path, {"sample", "subset"});
  for (std::size_t index = 0; index < split.samples.size(); ++index) {
    writer.write_row({split.samples[index], subset_name(split.subsets[index])});
  }
  writer.commit();
}

std::vector<std::optional<Subset>> read_split(const Path& path,
                                              const std::vector<std::string>& samples) {
  std::vector<std::string> headers = sample_headers();
  headers.insert(headers.end(), subset_headers().begin(), subset_headers().end());
  const Table table = read_table(path, headers);
  const SplitMatcher matcher(table, samples);
  std::vector<std::optional<Subset>> subsets;
  subsets.reserve(samples.size());
  for (const std::string& sample : samples) {
    subsets.push_back(matcher.subset_of(sample));
  }
  return subsets;
}

}  // namespace fovea
