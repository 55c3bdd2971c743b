#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/case.h"

namespace fovea {

/// Which sample went where: a run's split.csv, with the columns `sample` and `subset`.
struct SplitTable {
  struct Row {
    std::string sample;
    /// Empty for a sample that was left out as a leak.
    std::optional<Subset> subset;
    /// "split.csv:12".
    std::string origin;
  };

  std::vector<Row> rows;
};

void write_split(const Path& path, const SplitTable& split);
/// The content of a run's own file, which `path` names in messages.
SplitTable parse_stored_split(std::string_view bytes, const Path& path);

/// A user's table with a column of subsets, under the usual headers; or one `fold` of a JSON list
/// of splits, as nnU-Net's splits_final.json.
std::shared_ptr<const Table> read_split_table(const Path& path, std::optional<int> fold = {});
SplitTable split_of(const Table& table);

}  // namespace fovea
