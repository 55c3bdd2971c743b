#include "fovea/tasks/classify/labels/exclusions.h"

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/io/table/table.h"

namespace fovea::classify {

bool Exclusion::takes(const std::string& cell) {
  const bool excluded = is_missing(value) ? is_missing(cell)
                                          : matches_pattern(folded_text(label_text(cell)),
                                                            folded_text(label_text(value)));
  matches += excluded ? 1 : 0;
  return excluded;
}

std::vector<Exclusion> parse_exclusions(const std::vector<std::string>& entries) {
  std::vector<Exclusion> exclusions;
  for (const std::string& entry : entries) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw InputError("--exclude: '{}' is not COLUMN=VALUE", entry);
    }
    exclusions.push_back({trim(entry.substr(0, equals)), trim(entry.substr(equals + 1))});
  }
  return exclusions;
}

void log_exclusions(const std::vector<Exclusion>& exclusions, const Path& data) {
  for (const auto& [column, value, matches] : exclusions) {
    if (matches == 0) {
      log_warning(
          fmt::format("--exclude {}={} matches nothing in {}", column, value, data.string()));
    } else {
      log_info(fmt::format("left out {} of {} where {} is '{}'", matches, data.filename().string(),
                           column, value));
    }
  }
}

}  // namespace fovea::classify
