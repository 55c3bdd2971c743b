// What a DICOM frame's stored values mean, and how they are shown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fovea/io/dicom/dicom_frames.h"
#include "fovea/io/dicom/dicom_settings.h"

namespace fovea {

struct DicomTable {
  /// The value that the first entry is for.
  std::int64_t first = 0;
  std::vector<std::uint16_t> entries;
  /// Of an entry, as the header declares them.
  std::int64_t bits = 0;

  double operator()(double value) const;
};

DicomTable read_dicom_table(const DicomDataSet& data, DicomTag descriptor, DicomTag content,
                            bool is_signed);
/// Of an item in a sequence of modality or VOI tables.
DicomTable read_dicom_table(const DicomDataSet& item, bool is_signed);

/// What decoded values are.
struct DicomValueKind {
  at::ScalarType type = at::kFloat;
  std::int64_t channels = 1;
  /// As Image::full_scale.
  double white = 0;
  std::optional<NoData> no_data;
};

/// For the frames of both in one image. Padding that decodes to different values becomes NaN.
DicomValueKind joined_kind(const DicomValueKind& one, const DicomValueKind& other);

/// From one file's stored values to what they mean: by a palette, a modality table, or each
/// frame's slope and intercept.
class DicomValueMap {
 public:
  /// With `as_labels`, a palette is not applied and few bits are not stretched.
  DicomValueMap(const FrameSettings& settings, const DicomPixelFormat& format, bool as_labels);

  /// Of all frames.
  const DicomValueKind& kind() const { return kind_; }
  /// By which values of under 8 bits are multiplied.
  double stretch() const { return stretch_; }
  bool gives_negatives() const { return gives_negatives_; }

  /// `values` has room for the result, and starts with `count` stored values.
  void apply(std::int64_t frame, std::span<double> values, std::size_t count,
             bool padding_to_nan) const;

 private:
  struct Rescale {
    double slope = 1;
    double intercept = 0;
  };

  void read_palette(const DicomDataSet& data, const DicomPixelFormat& format);
  void read_rescales(const FrameSettings& settings, const DicomPixelFormat& format);
  void read_padding(const DicomDataSet& data, const DicomPixelFormat& format);
  const Rescale& rescale_of(std::int64_t frame) const;

  std::vector<DicomTable> tables_;
  /// The last one holds for all later frames too.
  std::vector<Rescale> rescales_{Rescale{1, 0}};
  /// The lowest and the highest stored value that is padding.
  std::optional<std::pair<double, double>> padding_;
  double stretch_ = 1;
  bool gives_negatives_ = false;
  DicomValueKind kind_;
};

/// Sets the window, its curve and `inverted`, and adds the rules that it cannot follow to
/// `passed_over`.
void read_display_rules(const FrameSettings& settings, std::size_t frame,
                        const DicomPixelFormat& format, const DicomValueMap& map, DicomInfo& info,
                        std::vector<std::string>& passed_over);

}  // namespace fovea
