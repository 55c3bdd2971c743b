#include "fovea/tasks/superres/upgrade.h"

#include <algorithm>
#include <set>

#include "fovea/base/files/checksum.h"
#include "fovea/tasks/superres/data/reader.h"

namespace fovea::superres {

void upgrade_format_1_options(Options& options) {
  // Those runs validated on clean inputs, and their epochs must stay comparable.
  options.val_noise = false;
}

std::map<std::string, std::uint64_t> format_1_sources(const Study& study, const Options& options) {
  std::set<std::string> skipped;
  for (const Finding& finding : study.findings) {
    if (finding.kind == FindingKind::unreadable || finding.kind == FindingKind::missing) {
      skipped.insert(finding.files.begin(), finding.files.end());
    }
  }
  const auto is_skipped = [&](const auto& image) {
    return skipped.contains(image.second.path.string());
  };
  std::map<std::string, std::uint64_t> checksums;
  for (const Case& listed : study.reader<PairReader>().listed()) {
    if (listed.fault || std::ranges::any_of(listed.images, is_skipped)) {
      continue;
    }
    checksums[listed.name] = file_checksum(listed.file());
    for (const int scale : options.scales) {
      if (listed.images.contains(low_role(scale))) {
        checksums[fmt::format("{} (LR x{})", listed.name, scale)] =
            file_checksum(listed.file(low_role(scale)));
      }
    }
  }
  return checksums;
}

}  // namespace fovea::superres
