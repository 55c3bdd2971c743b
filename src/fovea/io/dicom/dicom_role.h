#pragma once

#include <cstdint>
#include <string>

#include "fovea/base/error.h"
#include "fovea/io/dicom/dicom_data_set.h"

namespace fovea {

enum class DicomObject : std::uint8_t {
  /// Also one that has lost its pixels, which its reader reports.
  image,
  segmentation,
  structure_set,
  /// A report, an index, a presentation state and the like.
  without_image,
};

DicomObject dicom_object(const DicomFile& file);

/// For `passed_over`. `what` has "(s)" where a plural ends.
std::string counted_phrase(std::int64_t count, std::string what);

bool has_dicom_content(const Path& path);

/// Calls `action`, and puts the path before the cause of a failure.
template <typename Action>
auto naming_dicom_file(const Path& path, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(path.native())) {
      throw;
    }
    throw InputError("{}: {}", path.string(), error.what());
  }
}

}  // namespace fovea
