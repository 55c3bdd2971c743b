// Which case a row of a table means.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "fovea/data/study/case.h"
#include "fovea/io/path_index.h"

namespace fovea {

/// The usual headers of a column that names samples.
const std::vector<std::string>& sample_headers();

std::vector<std::string> names_of(const Cases& cases);

/// Finds a name as people and other machines write it: exactly, or by the end of its path. A name
/// that starts with kValidationMark is found without it too.
class NameIndex {
 public:
  explicit NameIndex(std::vector<std::string> names);

  /// The positions of the one name that `cell` means, which may be there several times. Throws
  /// InputError, starting with `origin`, if different names fit.
  std::vector<std::size_t> find(const std::string& cell, const std::string& origin) const;

  /// The same forgiving only another Unicode form, for names that Fovea wrote.
  std::vector<std::size_t> find_exactly(const std::string& cell) const;

 private:
  std::unordered_map<std::string, std::vector<std::size_t>> positions_;
  std::unordered_map<std::string, std::string> by_composed_;
  std::vector<std::string> distinct_;
  /// Made when the first cell is not exact.
  mutable std::optional<PathIndex> paths_;
};

}  // namespace fovea
