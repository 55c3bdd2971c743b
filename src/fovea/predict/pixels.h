#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace fovea::predict {

/// What a DICOM header says about a slice.
struct DicomHeader {
  /// MONOCHROME1, or the presentation shape INVERSE: low values are white.
  bool inverted = false;
  /// The first window, in rescaled values.
  std::optional<double> window_center;
  std::optional<double> window_width;
  std::string series;
  /// Millimetres along the series.
  std::optional<double> position;
  /// For a sigmoid or a VOI table: the brightness, from 0 to 1, at even steps across the window.
  std::vector<float> window_curve;
  /// The lowest and the highest rescaled value that is padding. NaN then is too.
  std::optional<std::array<float, 2>> padding;
  /// ImageOrientationPatient. Slices that differ in this or in the next two are read apart.
  std::optional<std::array<std::array<double, 3>, 2>> plane;
  /// Such as an echo's number. Equal for the slices of one volume, or as read_frames() gives it.
  std::string phase;
  bool is_localizer = false;
};

/// One image or field, as its file would hold it: upright and with the DICOM rescale applied, but
/// not windowed, resized or normalised. The model does the rest.
struct Pixels {
  /// Dense [height, width, channels]. They are only read, and only during a call.
  std::variant<std::span<const std::uint8_t>, std::span<const std::uint16_t>,
               std::span<const float>>
      values;
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// Grey or RGB, then alpha; or any number of bands.
  std::int64_t channels = 1;
  bool has_alpha = false;
  /// The value of white, such as 4095 for 12 bits. Unset: 255, 65535, or unknown for floats.
  std::optional<double> full_scale;
  std::optional<DicomHeader> dicom;
  /// Starts an error's message. Like a file's name in the command, it seeds augmented views.
  std::string name = "pixels";
  /// In what Fovea returns, this keeps `values` alive for as long as any copy lives.
  std::shared_ptr<const void> owner;
};

/// Decodes an image or a volume as the commands do. There is at least one frame.
/// A folder is one DICOM series.
std::vector<Pixels> read_frames(const std::filesystem::path& path);

/// Slices of one size and type, or a single image, with their place in space.
struct Volume {
  std::vector<Pixels> slices;
  /// In millimetres: the way to the next column, row and slice. Unset where that is not known.
  std::optional<std::array<std::array<double, 3>, 3>> steps;
  /// Whether those run to the patient's right, front and head, as NIfTI's do.
  bool is_anatomical = false;
};

/// The same with the file's geometry.
Volume read_volume(const std::filesystem::path& path);

}  // namespace fovea::predict
