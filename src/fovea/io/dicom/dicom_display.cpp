// The VOI and presentation rules of PS3.3 C.11.2 and C.11.6, as one window and its curve.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "fovea/base/text/text.h"
#include "fovea/io/dicom/dicom_values.h"

namespace fovea {
namespace {

constexpr DicomTag kWindowCenterTag = 0x00281050;
constexpr DicomTag kWindowWidthTag = 0x00281051;
constexpr DicomTag kWindowFunctionTag = 0x00281056;
constexpr DicomTag kVoiDescriptorTag = 0x00283002;
constexpr DicomTag kVoiEntriesTag = 0x00283006;
constexpr DicomTag kVoiTablesTag = 0x00283010;
constexpr DicomTag kWindowGroupTag = 0x00289132;
constexpr DicomTag kPresentationTablesTag = 0x20500010;
constexpr DicomTag kPresentationShapeTag = 0x20500020;

/// Sets the linear window that runs from `low` to `high`.
void set_window_ends(DicomInfo& info, double low, double high) {
  info.window_center = ((low + high) / 2) + 0.5;
  info.window_width = high - low + 1;
}

void set_sigmoid_window(DicomInfo& info, double center, double width) {
  // Three widths from its centre, the curve is within 1e-5 of black or white.
  constexpr double kReach = 3;
  constexpr int kSteps = 1024;
  set_window_ends(info, center - (kReach * width), center + (kReach * width));
  for (int step = 0; step <= kSteps; ++step) {
    const double widths = kReach * ((2.0 * step / kSteps) - 1);
    info.window_curve.push_back(static_cast<float>(1 / (1 + std::exp(-4 * widths))));
  }
}

void set_table_window(DicomInfo& info, const DicomTable& table) {
  // Devices declare 16 bits for entries of 12, and the other way round.
  const int used = static_cast<int>(std::bit_width(std::ranges::max(table.entries)));
  const bool is_declared_well = table.bits >= used && table.bits < used + 4;
  const auto white = static_cast<float>(
      std::max((std::int64_t{1} << (is_declared_well ? table.bits : used)) - 1, std::int64_t{1}));
  set_window_ends(info, static_cast<double>(table.first),
                  static_cast<double>(table.first + std::ssize(table.entries) - 1));
  info.window_curve.reserve(table.entries.size());
  for (const std::uint16_t entry : table.entries) {
    info.window_curve.push_back(static_cast<float>(entry) / white);
  }
}

void read_window(const DicomDataSet& place, const DicomValueMap& map, DicomInfo& info,
                 std::vector<std::string>& passed_over) {
  const std::vector<DicomDataSet> tables = place.items(kVoiTablesTag);
  if (!tables.empty() && tables[0].find(kVoiDescriptorTag) != nullptr &&
      tables[0].find(kVoiEntriesTag) != nullptr) {
    const bool is_signed = map.gives_negatives() || tables[0].find(kVoiDescriptorTag)->type == "SS";
    return set_table_window(info, read_dicom_table(tables[0], is_signed));
  }
  const std::optional<double> center = place.number(kWindowCenterTag);
  const std::optional<double> width = place.number(kWindowWidthTag);
  constexpr double kLargestValue = 1e300;
  if (!center || !width || *width <= 0 || std::abs(*center) + *width > kLargestValue) {
    return;
  }
  const std::string function = place.code(kWindowFunctionTag);
  if (lowercase(function) == "sigmoid") {
    return set_sigmoid_window(info, *center, *width);
  }
  if (lowercase(function) == "linear_exact") {
    return set_window_ends(info, *center - (*width / 2), *center + (*width / 2));
  }
  if (!function.empty() && lowercase(function) != "linear") {
    passed_over.push_back(fmt::format("the unknown VOILUTFunction {:?}", function));
  }
  info.window_center = center;
  info.window_width = width;
}

}  // namespace

void read_display_rules(const FrameSettings& settings, std::size_t frame,
                        const DicomPixelFormat& format, const DicomValueMap& map, DicomInfo& info,
                        std::vector<std::string>& passed_over) {
  if (!format.photometric.starts_with("MONOCHROME")) {
    return;
  }
  // With MONOCHROME1, INVERSE says the same thing again.
  info.inverted = format.photometric == "MONOCHROME1" ||
                  lowercase(settings.top().code(kPresentationShapeTag)) == "inverse";
  if (settings.top().find(kPresentationTablesTag) != nullptr) {
    passed_over.emplace_back("a presentation lookup table");
  }
  read_window(settings.of(frame, kWindowGroupTag), map, info, passed_over);
  if (info.window_center && map.stretch() != 1) {
    info.window_center = ((*info.window_center - 0.5) * map.stretch()) + 0.5;
    info.window_width = (std::max(*info.window_width - 1, 0.0) * map.stretch()) + 1;
  }
}

}  // namespace fovea
