#include <ATen/ATen.h>

#include "fovea/base/text/text.h"
#include "fovea/io/image/image.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/volume/volume.h"

namespace fovea {

void write_png(const Path& path, const at::Tensor& pixels) { write_png_pixels(path, pixels, {}); }

void write_tiff(const Path& path, const at::Tensor& pixels) {
  // In a deep image one more channel is more often a measured band than alpha.
  const bool has_alpha = pixels.scalar_type() == at::kByte && pixels.dim() > 0 &&
                         (pixels.size(-1) == 2 || pixels.size(-1) == 4);
  write_tiff_pages(path, pixels, {}, has_alpha);
}

void write_image(const Path& path, const Image& image) {
  if (!volume_suffix(path).empty()) {
    write_volume(path, image.pixels, image.described);
  } else if (lowercase(path.extension().string()) == ".png") {
    write_png_pixels(path, image.pixels.squeeze(0), image.described.place);
  } else {
    write_tiff_pages(path, image.pixels, image.described, image.has_alpha);
  }
}

bool suits_png(at::ScalarType type, std::int64_t colours) {
  return (type == at::kByte || type == at::kUInt16) && (colours == 1 || colours == 3);
}

Path write_lossless(const Path& stem, const at::Tensor& pixels, std::int64_t colours,
                    const ImageDescription& described) {
  const bool as_png =
      suits_png(pixels.scalar_type(), colours) && !described.place.map && !described.no_data;
  Path file = stem.string() + (as_png ? ".png" : ".tif");
  write_image(file, {.pixels = pixels.unsqueeze(0),
                     .has_alpha = pixels.size(-1) > colours,
                     .described = described});
  return file;
}

}  // namespace fovea
