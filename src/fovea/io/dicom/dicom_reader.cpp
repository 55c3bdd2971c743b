#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fovea/base/error.h"
#include "fovea/io/dicom/dicom_data_set.h"
#include "fovea/io/dicom/dicom_frames.h"
#include "fovea/io/dicom/dicom_settings.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

constexpr DicomTag kInterceptTag = 0x00281052;
constexpr DicomTag kSlopeTag = 0x00281053;
/// Green and blue follow each of these two.
constexpr DicomTag kRedDescriptorTag = 0x00281101;
constexpr DicomTag kRedTableTag = 0x00281201;
constexpr DicomTag kModalityTablesTag = 0x00283000;
constexpr DicomTag kTableDescriptorTag = 0x00283002;
constexpr DicomTag kTableTag = 0x00283006;
constexpr DicomTag kRescaleGroupTag = 0x00289145;

struct DicomTable {
  std::int64_t first = 0;
  std::vector<std::uint16_t> entries;
  bool narrow = false;

  double operator()(double value) const {
    return entries[std::clamp<std::int64_t>(static_cast<std::int64_t>(value) - first, 0,
                                            std::ssize(entries) - 1)];
  }
};

DicomTable read_dicom_table(const DicomDataSet& data, DicomTag descriptor, DicomTag content,
                            bool is_signed) {
  const DicomElement* element = data.find(content);
  const std::int64_t declared = data.word(descriptor).value_or(0);
  const std::size_t count = declared == 0 ? 1 << 16 : declared;
  const bool eight_bits = data.word(descriptor, 2) == 8;
  if (element == nullptr || element->value.size() < (eight_bits ? count : 2 * count)) {
    throw InputError("a DICOM lookup table is absent, incomplete or segmented");
  }
  const std::int64_t first = data.word(descriptor, 1).value_or(0);
  DicomTable table{is_signed ? static_cast<std::int16_t>(first) : first,
                   std::vector<std::uint16_t>(count)};
  const int bytes = element->value.size() >= 2 * count ? 2 : 1;
  for (std::size_t index = 0; index < count; ++index) {
    table.entries[index] = number_at(element->value, index * bytes, bytes, element->big_endian);
  }
  table.narrow = eight_bits && std::ranges::max(table.entries) <= 255;
  return table;
}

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

/// From stored values to what they mean: a palette, a modality table, or slope and intercept.
class DicomValueMap {
 public:
  DicomValueMap(const DicomDataSet& data, const DicomPixelFormat& format,
                const FrameSettings& settings) {
    if (format.photometric == "PALETTE COLOR") {
      read_palette(data, format);
      return;
    }
    if (format.layout.samples == 1) {
      read_rescale(data, format, settings);
    }
    if (format.is_float || format.is_signed || format.bits_allocated > 16 || !tables_.empty() ||
        !rescales_.empty()) {
      return;
    }
    type_ = format.bits_allocated > 8 ? at::kUInt16 : at::kByte;
    const double highest = (1 << format.bits_stored) - 1;
    white_ = type_ == at::kByte ? 255 : highest;
    stretch_ = white_ / highest;
  }

  at::ScalarType type() const { return type_; }
  double white() const { return white_; }

  /// `values` has room for the result, and starts with `count` stored values.
  void apply(std::int64_t frame, std::span<double> values, std::size_t count) const {
    if (!tables_.empty()) {
      for (std::size_t pixel = count; pixel-- > 0;) {
        const double stored = values[pixel];
        for (std::size_t table = 0; table < tables_.size(); ++table) {
          values[pixel * tables_.size() + table] = tables_[table](stored);
        }
      }
    } else if (const auto found = rescales_.find(frame); found != rescales_.end()) {
      const auto [slope, intercept] = found->second;
      for (double& value : values) {
        value = value * slope + intercept;
      }
    } else if (stretch_ != 1) {
      for (double& value : values) {
        value = std::min(std::round(value * stretch_), white_);
      }
    }
  }

 private:
  void read_palette(const DicomDataSet& data, const DicomPixelFormat& format) {
    if (format.is_float) {
      throw InputError("damaged DICOM: floating-point pixels cannot have a palette");
    }
    for (DicomTag colour = 0; colour < 3; ++colour) {
      tables_.push_back(read_dicom_table(data, kRedDescriptorTag + colour, kRedTableTag + colour,
                                         format.is_signed));
    }
    const bool narrow = std::ranges::all_of(tables_, &DicomTable::narrow);
    type_ = narrow ? at::kByte : at::kUInt16;
    white_ = narrow ? 255 : 65535;
  }

  void read_rescale(const DicomDataSet& data, const DicomPixelFormat& format,
                    const FrameSettings& settings) {
    const std::vector<DicomDataSet> tables = data.items(kModalityTablesTag);
    if (!tables.empty() && !format.is_float) {
      tables_.push_back(
          read_dicom_table(tables[0], kTableDescriptorTag, kTableTag, format.is_signed));
      return;
    }
    for (std::int64_t frame = 0; frame < format.frames; ++frame) {
      const auto setting = [&](DicomTag tag, std::string_view name, double otherwise) {
        const std::vector<double> values = settings.numbers(frame, kRescaleGroupTag, tag, name);
        return values.empty() ? otherwise : values.front();
      };
      const double slope = setting(kSlopeTag, "RescaleSlope", 1);
      const double intercept = setting(kInterceptTag, "RescaleIntercept", 0);
      if (slope == 0) {
        throw InputError("damaged DICOM: RescaleSlope is 0, which would blank the image");
      }
      if (slope != 1 || intercept != 0) {
        rescales_[frame] = {slope, intercept};
      }
    }
  }

  std::vector<DicomTable> tables_;
  /// Slope and intercept of the frames whose values they change.
  std::map<std::int64_t, std::pair<double, double>> rescales_;
  double stretch_ = 1;
  at::ScalarType type_ = at::kFloat;
  double white_ = 0;
};

StoredShape dicom_shape(const DicomPixelFormat& format) {
  return {format.frames, format.layout.height, format.layout.width,
          format.photometric == "PALETTE COLOR" ? 3 : format.layout.samples};
}

}  // namespace

StoredShape read_dicom_shape(const Path& path) {
  return dicom_shape(dicom_pixel_format(DicomFile(path).data()));
}

Image read_dicom(const Path& path, const ImageReadOptions& /*options*/) {
  const DicomFile file(path);
  const DicomPixelFormat format = dicom_pixel_format(file.data());
  const StoredShape shape = dicom_shape(format);
  require_within_limits(shape, 1);
  DicomFrames frames(file, format);
  const FrameSettings settings(file.data());
  const DicomValueMap map(file.data(), format, settings);
  frames.load(0);  // Its codec confirms the size before the whole image is allocated.

  PixelCanvas canvas(shape, map.type());
  std::vector<double> values(shape.width * shape.channels);
  std::vector<std::byte> pixels(canvas.row_bytes());
  const std::size_t stored = shape.width * format.layout.samples;
  for (std::int64_t frame = 0; frame < shape.frames; ++frame) {
    if (frame > 0) {
      frames.load(frame);
    }
    for (std::int64_t row = 0; row < shape.height; ++row) {
      frames.read_row(row, std::span(values).first(stored));
      if (frames.is_ycbcr()) {
        ycbcr_to_rgb(values, std::ldexp(1.0, format.bits_stored) - 1);
      }
      map.apply(frame, values, stored);
      store_values(values, map.type(), pixels.data());
      canvas.put_row(frame, row, pixels.data());
    }
  }
  DicomInfo info = read_dicom_info(file.data(), settings);
  info.inverted = format.photometric == "MONOCHROME1";
  Image image = canvas.image();
  image.full_scale = map.white();
  image.dicom = std::move(info);
  return image;
}

ImageFileRole read_dicom_role(const Path& /*path*/) { return {}; }

}  // namespace fovea
