#include "fovea/base/text.h"
#include "fovea/io/volume/volume.h"

namespace fovea {

std::string_view volume_suffix(const Path& path) {
  const std::string name = lowercase(path.filename().string());
  for (const std::string_view suffix : {".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"}) {
    if (name.ends_with(suffix)) {
      return suffix;
    }
  }
  return {};
}

}  // namespace fovea
