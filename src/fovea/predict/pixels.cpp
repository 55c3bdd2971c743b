#include "fovea/predict/pixels.h"

#include "fovea/io/dicom/dicom_image_file.h"
#include "fovea/io/dicom/dicom_role.h"
#include "fovea/io/image/no_data.h"
#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"

namespace fovea::predict {
namespace {

void add_frames(const Image& image, const std::string& name, std::vector<Pixels>& frames) {
  Pixels like{.has_alpha = image.has_alpha, .name = name};
  if (image.full_scale > 0) {
    like.full_scale = image.full_scale;
  }
  like.dicom = to_header(image);
  for (std::int64_t frame = 0; frame < image.frames(); ++frame) {
    if (image.dicom && !image.dicom->frame_positions.empty()) {
      like.dicom->position = image.dicom->frame_positions[frame];
    }
    frames.push_back(to_pixels(image.pixels[frame], like));
  }
}

Image read_for_pixels(const Path& path) {
  Image image = read_image(path);
  // Pixels can say what is padding only in a DICOM header.
  if (!image.dicom) {
    set_aside_no_data(image);
  }
  return image;
}

/// Each slice of an enhanced file has a header of its own. Empty for other files.
std::vector<Pixels> enhanced_slices(const Path& path) {
  std::vector<Pixels> slices;
  if (has_dicom_content(path)) {
    naming_dicom_file(path, [&] {
      const DicomImageFile file(path);
      for (const std::int64_t frame : file.slice_order()) {
        add_frames(file.read_frame(frame), path.string(), slices);
      }
    });
  }
  return slices;
}

}  // namespace

std::vector<Pixels> read_frames(const std::filesystem::path& path) {
  return with_public_errors([&] {
    std::vector<Pixels> frames = enhanced_slices(path);
    if (frames.empty()) {
      add_frames(read_for_pixels(path), path.string(), frames);
    }
    return frames;
  });
}

Volume read_volume(const std::filesystem::path& path) {
  return with_public_errors([&] {
    const Image image = read_for_pixels(path);
    Volume volume;
    add_frames(image, path.string(), volume.slices);
    if (const std::optional<Geometry>& geometry = image.described.place.geometry) {
      volume.steps = geometry->steps;
      volume.is_anatomical = geometry->is_anatomical;
    }
    return volume;
  });
}

}  // namespace fovea::predict
