#include "fovea/predict/pixels.h"

#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"

namespace fovea::predict {

std::vector<Pixels> read_frames(const std::filesystem::path& path) {
  const Image image = with_public_errors([&] { return read_image(path); });
  Pixels like{.has_alpha = image.has_alpha, .name = path.string()};
  if (image.full_scale > 0) {
    like.full_scale = image.full_scale;
  }
  if (const std::optional<DicomInfo>& header = image.dicom) {
    like.dicom = DicomHeader{header->inverted, header->window_center, header->window_width,
                             header->series, header->position};
  }
  std::vector<Pixels> frames;
  for (const at::Tensor& frame : image.pixels.unbind()) {
    frames.push_back(to_pixels(frame, like));
  }
  return frames;
}

}  // namespace fovea::predict
