#include "fovea/io/path_index.h"

#include <algorithm>

#include "fovea/base/text/text.h"
#include "fovea/io/folder.h"
#include "fovea/io/table/table.h"
#include "fovea/io/table/text_file.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

// What is left of a name after every loss that is forgiven.
std::string name_core(std::string_view file) {
  const std::string stem = without_image_suffix(file);
  std::string_view name = stem;
  name.remove_prefix(name.starts_with("id_") ? 3 : 0);
  name.remove_prefix(std::min(name.find_first_not_of('0'), name.size()));
  return std::string(name);
}

// Both have one core. A cell can lose characters, but not gain them.
bool can_be_written_as(std::string_view name, std::string_view written) {
  return has_image_suffix(written)
             ? name.ends_with(written)
             : without_image_suffix(name).ends_with(without_image_suffix(written));
}

}  // namespace

std::vector<std::string> path_parts(std::string_view path) {
  std::string folded = fold_case(compose_accents(escaped_text(path)));
  std::ranges::replace(folded, '\\', '/');
  std::vector<std::string> parts = split(folded, '/');
  std::ranges::transform(parts, parts.begin(), trim_blanks);
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  return parts;
}

PathIndex::PathIndex(const std::vector<std::string>& paths) : names_(paths.size()) {
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const std::vector<std::string> parts = path_parts(paths[index]);
    most_parts_ = std::max(most_parts_, parts.size());
    std::string ending;
    for (std::size_t part = parts.size(); part-- > 0;) {
      ending += part + 1 == parts.size() ? name_core(parts[part]) : '/' + parts[part];
      by_ending_[ending].push_back(index);
    }
    names_[index] = parts.empty() ? "" : parts.back();
    by_ending_[ending + '/'].push_back(index);
  }
}

std::vector<std::size_t> PathIndex::ending_in(const std::vector<std::string>& parts) const {
  return find(parts, false);
}

std::vector<std::size_t> PathIndex::find(const std::vector<std::string>& parts, bool whole) const {
  // Enough to show that a cell is ambiguous, even where every patient has a 1.dcm.
  constexpr std::size_t enough = 4;
  std::vector<std::size_t> fitting;
  if (parts.empty()) {
    return fitting;
  }
  const std::string name = label_text(parts.back());
  std::string ending = name_core(name);
  for (std::size_t part = parts.size() - 1; part-- > 0;) {
    ending += '/' + parts[part];
  }
  if (const auto found = by_ending_.find(whole ? ending + '/' : ending);
      found != by_ending_.end()) {
    for (std::size_t at = 0; at < found->second.size() && fitting.size() < enough; ++at) {
      if (can_be_written_as(names_[found->second[at]], name)) {
        fitting.push_back(found->second[at]);
      }
    }
  }
  return fitting;
}

std::vector<std::size_t> PathIndex::moved_from(std::vector<std::string> parts) const {
  parts.erase(parts.begin(), parts.end() - std::min(parts.size(), most_parts_));
  for (; !parts.empty(); parts.erase(parts.begin())) {
    std::vector<std::size_t> fitting = find(parts, true);
    if (!fitting.empty()) {
      return fitting;
    }
  }
  return {};
}

}  // namespace fovea
