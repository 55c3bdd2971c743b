#include "fovea/tasks/series/upgrade.h"

#include <ATen/ATen.h>

#include "fovea/base/files/checksum.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/series/series.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea::series {

std::map<std::string, std::uint64_t> format_1_checksums(const Study& study) {
  std::map<std::string, std::uint64_t> checksums;
  for (const Series& members : series_of(study, study.all())) {
    const at::Tensor targets = classify::targets_of(study, members, true);
    const at::Tensor features = stored_features(study, members);
    checksums["the series of " + without_validation_mark(study[members.front()].name)] =
        checksum(tensor_bytes(features), checksum(tensor_bytes(targets)));
  }
  return checksums;
}

}  // namespace fovea::series
