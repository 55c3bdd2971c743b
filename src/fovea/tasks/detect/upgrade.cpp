#include "fovea/tasks/detect/upgrade.h"

#include "fovea/base/files/checksum.h"

namespace fovea::detect {

void upgrade_format_1(Options& options) {
  options.mirror = true;
  options.labels.trust_boxes = true;
  options.labels.legacy = true;
  options.architecture.is_upright = false;
  options.preprocessing.aspect = 1;
  options.preprocessing.normalize = "reference";
}

std::map<std::string, std::uint64_t> format_1_checksums(const Study& study) {
  std::map<std::string, std::uint64_t> sources;
  for (const Case& scene : study.cases) {
    sources[scene.name] =
        checksum(dota_label_text(objects_of(scene), study.classes), file_checksum(scene.file()));
  }
  return sources;
}

}  // namespace fovea::detect
