#include "fovea/io/dicom/dicom_image_file.h"

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/io/dicom/series/dicom_grid.h"
#include "fovea/io/dicom/series/dicom_stacks.h"

namespace fovea {
namespace {

void ycbcr_to_rgb(std::span<double> values, double white) {
  const double neutral = (white + 1) / 2;
  const auto level = [&](double value) { return std::clamp(std::round(value), 0.0, white); };
  for (std::size_t index = 0; index < values.size(); index += 3) {
    const double luma = values[index];
    const double blue = 1.772 * (values[index + 1] - neutral);
    const double red = 1.402 * (values[index + 2] - neutral);
    values[index] = level(luma + red);
    values[index + 1] = level(luma - (0.299 * red + 0.114 * blue) / 0.587);
    values[index + 2] = level(luma + blue);
  }
}

}  // namespace

DicomImageFile::DicomImageFile(const Path& path, bool as_labels)
    : file_(path),
      format_(dicom_pixel_format(file_.data())),
      settings_(file_.data()),
      map_(settings_, format_, as_labels) {
  require_within_limits(shape(), 1);
}

StoredShape DicomImageFile::shape() const {
  return {format_.frames, format_.layout.height, format_.layout.width, kind().channels};
}

std::vector<DicomInfo> DicomImageFile::slices() const {
  std::vector<DicomInfo> headers;
  if (has_frame_positions(settings_, format_.frames)) {
    for (std::int64_t frame = 0; frame < format_.frames; ++frame) {
      headers.push_back(read_dicom_info(settings_, frame));
    }
  }
  return headers;
}

std::vector<std::int64_t> DicomImageFile::slice_order() const {
  std::vector<std::int64_t> order;
  if (const std::vector<DicomInfo> headers = slices(); are_slices(headers)) {
    for (const SliceStack& stack : find_stacks(headers)) {
      order.insert(order.end(), stack.slices.begin(), stack.slices.end());
    }
  }
  return order;
}

Image DicomImageFile::described(std::int64_t frame) const {
  Image image{.full_scale = kind().white,
              .format = "dicom",
              .dicom = read_dicom_info(settings_, frame),
              .described = {.place = {slice_geometry(read_slice_pose(settings_, frame))},
                            .no_data = kind().no_data}};
  read_display_rules(settings_, frame, format_, map_, *image.dicom, image.described.passed_over);
  return image;
}

void DicomImageFile::require_frames() const {
  [[maybe_unused]] const DicomFrames checked(file_, format_);
}

void DicomImageFile::confirm_size() const { DicomFrames(file_, format_).load(0); }

void DicomImageFile::decode(const std::vector<FrameTarget>& frames, PixelCanvas& canvas,
                            const DicomValueKind& whole) const {
  const FrameLayout& layout = format_.layout;
  const bool padding_to_nan = whole.no_data && std::isnan(whole.no_data->low);
  DicomFrames stored(file_, format_);
  std::vector<double> values(layout.width * kind().channels);
  std::vector<std::byte> pixels(canvas.row_bytes());
  const std::size_t count = layout.width * layout.samples;
  for (std::int64_t index = 0; index < std::ssize(frames); ++index) {
    stored.load(frames[index].stored);
    for (std::int64_t row = 0; row < layout.height; ++row) {
      stored.read_row(row, std::span(values).first(count));
      if (stored.is_ycbcr()) {
        ycbcr_to_rgb(values, std::ldexp(1.0, format_.bits_stored) - 1);
      }
      map_.apply(frames[index].stored, values, count, padding_to_nan);
      store_values(values, canvas.type(), pixels.data());
      canvas.put_row(frames[index].placed, row, pixels.data());
    }
    constexpr std::int64_t kFramesBetweenReleases = 8;
    if ((index + 1) % kFramesBetweenReleases == 0) {
      file_.release_pages();
    }
  }
}

Image DicomImageFile::read_frame(std::int64_t frame) const {
  StoredShape one = shape();
  if (frame >= one.frames) {
    throw InputError("found {} frames; expected at least {}", one.frames, frame + 1);
  }
  one.frames = 1;
  require_frames();
  // Decoding twice is worth it only where a wrong header would take much memory.
  constexpr std::int64_t kUsualPixels = std::int64_t{1} << 25;
  if (one.height * one.width > kUsualPixels) {
    confirm_size();
  }
  PixelCanvas canvas(one, kind().type);
  decode({FrameTarget{frame, 0}}, canvas, kind());
  file_.release_pages();
  Image image = described(frame);
  image.pixels = canvas.image().pixels;
  return image;
}

}  // namespace fovea
