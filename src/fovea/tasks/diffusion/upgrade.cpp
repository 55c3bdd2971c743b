#include "fovea/tasks/diffusion/upgrade.h"

#include <fmt/format.h>

#include "fovea/base/files/checksum.h"
#include "fovea/tasks/diffusion/data/events.h"

namespace fovea::diffusion {

std::map<std::string, std::uint64_t> format_1_file_checksums(const Study& study) {
  std::map<std::string, std::uint64_t> checksums;
  for (std::int64_t index = 0; index < study.size(); ++index) {
    const Case& event = study[index];
    std::string file = event.name;
    if (event.images.at(kMainImage).row) {
      file.resize(file.rfind('['));
    }
    if (file.starts_with(kValidationMark)) {
      file.replace(0, kValidationMark.size(), "val/");
    }
    std::uint64_t& sum = checksums[file];
    sum = checksum(fmt::format("{} {} {}", field_checksum(condition_of(study, index)),
                               field_checksum(target_of(study, index)), label_of(event)),
                   sum);
  }
  return checksums;
}

}  // namespace fovea::diffusion
