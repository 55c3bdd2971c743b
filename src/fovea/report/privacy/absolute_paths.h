// A report is passed around, and an absolute path tells of users, machines and other projects.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fovea/report/run_record.h"

namespace fovea {

/// Rewrites the absolute paths in any text. Those beside a run, or one folder further up, become
/// relative to the folder that holds the run. Of any other only the end is kept: "…/scans/1.png".
class PathShortener {
 public:
  /// `runs` are the places where one run is or was. `named` are paths that are known to be whole,
  /// which free text does not show of a path with spaces.
  PathShortener(const std::vector<Path>& runs, const std::vector<Path>& named);

  std::string operator()(std::string_view text) const;

 private:
  /// Folders with their closing slash, the longest first, and what stands for each.
  std::vector<std::pair<std::string, std::string>> folders_;
};

/// Everywhere but in `run.folder`, which no page shows.
void remove_absolute_paths(RunRecord& run, const PathShortener& shorten);

}  // namespace fovea
