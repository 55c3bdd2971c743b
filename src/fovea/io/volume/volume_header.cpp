#include "fovea/io/volume/volume_header.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {

void add_channel_axis(VolumeHeader& header, std::int64_t size, int faster_axes) {
  if (size == 1) {
    return;
  }
  if (header.shape.channels != 1) {
    throw InputError(
        "unsupported: it has two axes beside those of space, of {} and {}; save each time point or "
        "component as a file of its own",
        header.shape.channels, size);
  }
  header.shape.channels = size;
  header.channel_axis = faster_axes;
}

Geometry completed_geometry(Geometry geometry, std::int64_t frames) {
  auto& [across, down, deep] = geometry.steps;
  if (frames == 1 && deep == Vector3{}) {
    const Vector3 normal = cross(across, down);
    std::ranges::transform(normal, deep.begin(),
                           [&](double part) { return part / length(normal); });
  }
  if (!geometry.is_sound()) {
    throw InputError(
        "the header contradicts itself: its spacing or directions are zero, parallel or not "
        "finite");
  }
  return geometry;
}

Geometry scaled_geometry(Geometry geometry, const Vector3& factors) {
  for (Vector3* vector :
       {&geometry.steps[0], &geometry.steps[1], &geometry.steps[2], &geometry.origin}) {
    // Adding zero leaves no negative zero to be printed.
    std::ranges::transform(*vector, factors, vector->begin(),
                           [](double part, double factor) { return (part * factor) + 0.0; });
  }
  return geometry;
}

Path voxel_file(const Path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) {
    throw InputError("its voxels are in {}, and there is no such file; keep the two together",
                     file.string());
  }
  return file;
}

int nifti_version(std::string_view bytes) {
  const auto is_marked = [&](std::size_t size, std::size_t at, char version) {
    return bytes.size() >= size && bytes[at] == 'n' &&
           (bytes[at + 1] == '+' || bytes[at + 1] == 'i') && bytes[at + 2] == version &&
           (number_at(bytes, 0, 4, false) == size || number_at(bytes, 0, 4, true) == size);
  };
  return is_marked(kNifti1Bytes, 344, '1') ? 1 : is_marked(kNifti2Bytes, 4, '2') ? 2 : 0;
}

bool starts_like_metaimage(std::string_view start) {
  const std::size_t axes = start.find("NDims");
  return axes != std::string_view::npos && start.find('\0') > axes &&
         (axes == 0 || start[axes - 1] == '\n') && start.find('=') < start.find('\n');
}

}  // namespace fovea
