#include "fovea/io/dicom/dicom_values.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/image/no_data.h"

namespace fovea {
namespace {

constexpr DicomTag kPaddingTag = 0x00280120;
constexpr DicomTag kPaddingLimitTag = 0x00280121;
/// That of doubles follows each of these two.
constexpr DicomTag kFloatPaddingTag = 0x00280122;
constexpr DicomTag kFloatPaddingLimitTag = 0x00280124;
constexpr DicomTag kInterceptTag = 0x00281052;
constexpr DicomTag kSlopeTag = 0x00281053;
/// Green and blue follow each of these two.
constexpr DicomTag kRedDescriptorTag = 0x00281101;
constexpr DicomTag kRedTableTag = 0x00281201;
constexpr DicomTag kModalityTablesTag = 0x00283000;
constexpr DicomTag kTableDescriptorTag = 0x00283002;
constexpr DicomTag kTableTag = 0x00283006;
constexpr DicomTag kRescaleGroupTag = 0x00289145;

double rescale_setting(const DicomDataSet& data, DicomTag tag, std::string_view name,
                       double otherwise) {
  const std::optional<double> value = data.number(tag);
  if (!value && !data.text(tag).empty()) {
    throw InputError("damaged DICOM: {} is not a number", name);
  }
  return value.value_or(otherwise);
}

std::optional<double> padding_setting(const DicomDataSet& data, const DicomPixelFormat& format,
                                      DicomTag whole_tag, DicomTag float_tag) {
  if (format.is_float) {
    const int bytes = format.bits_allocated / 8;
    const std::vector<double> values = data.floats(float_tag + (bytes == 8 ? 1 : 0), bytes);
    return values.empty() ? std::nullopt : std::optional(values.front());
  }
  const std::optional<std::int64_t> word = data.word(whole_tag);
  if (!word) {
    return std::nullopt;
  }
  return format.is_signed ? static_cast<std::int16_t>(*word) : *word;
}

}  // namespace

double DicomTable::operator()(double value) const {
  return entries[std::clamp<std::int64_t>(static_cast<std::int64_t>(value) - first, 0,
                                          std::ssize(entries) - 1)];
}

DicomTable read_dicom_table(const DicomDataSet& data, DicomTag descriptor, DicomTag content,
                            bool is_signed) {
  const DicomElement* element = data.find(content);
  const std::int64_t declared = data.word(descriptor).value_or(0);
  const std::size_t count = declared == 0 ? 1 << 16 : declared;
  const std::int64_t bits = data.word(descriptor, 2).value_or(0);
  if (element == nullptr || element->value.size() < (bits == 8 ? count : 2 * count)) {
    throw InputError(
        "a DICOM lookup table is absent or incomplete, or segmented, which is unsupported");
  }
  const std::int64_t first = data.word(descriptor, 1).value_or(0);
  DicomTable table{is_signed ? static_cast<std::int16_t>(first) : first,
                   std::vector<std::uint16_t>(count), bits};
  const int bytes = element->value.size() >= 2 * count ? 2 : 1;
  for (std::size_t index = 0; index < count; ++index) {
    table.entries[index] = number_at(element->value, index * bytes, bytes, element->big_endian);
  }
  return table;
}

DicomTable read_dicom_table(const DicomDataSet& item, bool is_signed) {
  return read_dicom_table(item, kTableDescriptorTag, kTableTag, is_signed);
}

DicomValueKind joined_kind(const DicomValueKind& one, const DicomValueKind& other) {
  DicomValueKind both = one;
  both.white = std::max(one.white, other.white);
  const bool pads_alike =
      one.no_data && other.no_data
          ? one.no_data->low == other.no_data->low && one.no_data->high == other.no_data->high
          : !one.no_data && !other.no_data;
  if (!pads_alike) {
    both.no_data = kNanIsNoData;
  }
  if (!pads_alike || one.type != other.type) {
    both.type = at::kFloat;
    both.white = 0;
  }
  return both;
}

DicomValueMap::DicomValueMap(const FrameSettings& settings, const DicomPixelFormat& format,
                             bool as_labels) {
  const DicomDataSet& data = settings.top();
  kind_.channels = format.layout.samples;
  if (format.photometric == "PALETTE COLOR" && !as_labels) {
    read_palette(data, format);
    return;
  }
  if (format.layout.samples == 1) {
    const std::vector<DicomDataSet> tables = data.items(kModalityTablesTag);
    if (!tables.empty() && !format.is_float) {
      // The table gives padding a value of the image's own, so it is no longer told from data.
      tables_.push_back(read_dicom_table(tables[0], format.is_signed));
      return;
    }
    read_rescales(settings, format);
  }
  const bool is_rescaled = std::ranges::any_of(rescales_, [](const Rescale& rescale) {
    return rescale.slope != 1 || rescale.intercept != 0;
  });
  if (!format.is_float && !format.is_signed && format.bits_allocated <= 16 && !is_rescaled) {
    kind_.type = format.bits_allocated > 8 ? at::kUInt16 : at::kByte;
    const double highest = (1 << format.bits_stored) - 1;
    kind_.white = kind_.type == at::kByte && !as_labels ? 255 : highest;
    stretch_ = kind_.white / highest;
  }
  if (format.layout.samples == 1 && !as_labels) {
    read_padding(data, format);
  }
}

void DicomValueMap::read_palette(const DicomDataSet& data, const DicomPixelFormat& format) {
  if (format.is_float) {
    throw InputError("damaged DICOM: floating-point pixels cannot have a palette");
  }
  for (DicomTag colour = 0; colour < 3; ++colour) {
    tables_.push_back(read_dicom_table(data, kRedDescriptorTag + colour, kRedTableTag + colour,
                                       format.is_signed));
  }
  const bool narrow = std::ranges::all_of(tables_, [](const DicomTable& table) {
    return table.bits == 8 && std::ranges::max(table.entries) <= 255;
  });
  kind_ = {narrow ? at::kByte : at::kUInt16, 3, narrow ? 255.0 : 65535.0};
}

void DicomValueMap::read_rescales(const FrameSettings& settings, const DicomPixelFormat& format) {
  rescales_.resize(std::min<std::size_t>(format.frames, settings.described_frames() + 1));
  for (std::size_t frame = 0; frame < rescales_.size(); ++frame) {
    const DicomDataSet place = settings.of(frame, kRescaleGroupTag);
    rescales_[frame] = {rescale_setting(place, kSlopeTag, "RescaleSlope", 1),
                        rescale_setting(place, kInterceptTag, "RescaleIntercept", 0)};
    if (rescales_[frame].slope == 0) {
      throw InputError("damaged DICOM: RescaleSlope is 0, which would blank the image");
    }
  }
  gives_negatives_ = format.is_signed || format.is_float || rescales_[0].intercept < 0;
}

void DicomValueMap::read_padding(const DicomDataSet& data, const DicomPixelFormat& format) {
  const auto value = padding_setting(data, format, kPaddingTag, kFloatPaddingTag);
  if (!value) {
    return;
  }
  const double limit =
      padding_setting(data, format, kPaddingLimitTag, kFloatPaddingLimitTag).value_or(*value);
  padding_ = {std::min(*value, limit), std::max(*value, limit)};
  for (std::int64_t frame = 0; frame < std::ssize(rescales_); ++frame) {
    // By the same arithmetic as the pixels, so that both round alike.
    std::array ends{*value, limit};
    apply(frame, ends, ends.size(), false);
    DicomValueKind own = kind_;
    own.no_data = NoData{static_cast<float>(std::min(ends[0], ends[1])),
                         static_cast<float>(std::max(ends[0], ends[1]))};
    kind_ = frame == 0 ? own : joined_kind(kind_, own);
  }
}

const DicomValueMap::Rescale& DicomValueMap::rescale_of(std::int64_t frame) const {
  return rescales_[std::min(frame, std::ssize(rescales_) - 1)];
}

void DicomValueMap::apply(std::int64_t frame, std::span<double> values, std::size_t count,
                          bool padding_to_nan) const {
  if (padding_to_nan && padding_) {
    std::ranges::replace_if(
        values, [&](double value) { return value >= padding_->first && value <= padding_->second; },
        std::numeric_limits<double>::quiet_NaN());
  }
  const auto [slope, intercept] = rescale_of(frame);
  if (!tables_.empty()) {
    for (std::size_t pixel = count; pixel-- > 0;) {
      const double stored = values[pixel];
      for (std::size_t table = 0; table < tables_.size(); ++table) {
        values[pixel * tables_.size() + table] = tables_[table](stored);
      }
    }
  } else if (slope != 1 || intercept != 0) {
    for (double& value : values) {
      value = value * slope + intercept;
    }
  } else if (stretch_ != 1) {
    for (double& value : values) {
      value = std::min(std::round(value * stretch_), 255.0);
    }
  }
}

}  // namespace fovea
