#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace fovea {

/// The folders and the name of a path from any system, in lower case, and as a table holds them.
std::vector<std::string> path_parts(std::string_view path);

/// Finds, among many paths, those that a table's cell can mean, in constant time.
class PathIndex {
 public:
  explicit PathIndex(const std::vector<std::string>& paths);

  /// The paths that end in `parts`. The name may have lost its image suffix, its leading zeros or
  /// a leading `ID_`, and a whole number may have gained `.0`.
  std::vector<std::size_t> ending_in(const std::vector<std::string>& parts) const;

  /// For a path from another place: the longest that it ends in. Sharing only some folders is
  /// not enough, as val/cat/1.png must not stand in for train/cat/1.png.
  std::vector<std::size_t> moved_from(std::vector<std::string> parts) const;

 private:
  std::vector<std::size_t> find(const std::vector<std::string>& parts, bool whole) const;

  std::vector<std::string> names_;
  std::size_t most_parts_ = 0;
  std::unordered_map<std::string, std::vector<std::size_t>> by_ending_;
};

}  // namespace fovea
