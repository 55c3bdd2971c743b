// DicomInfo::phase: the values of the traits that may tell the volumes of one series apart.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/io/dicom/dicom_settings.h"

namespace fovea {

std::string read_phase(const FrameSettings& settings, std::size_t frame);

/// A value for each trait, the most telling first; empty where the header has none.
std::vector<std::string> phase_values(std::string_view phase);

/// Such as "echo".
std::string_view phase_trait_name(std::size_t trait);

/// The first traits never vary within a volume. The others may, from one slice to the next.
inline constexpr std::size_t kDecisivePhaseTraits = 3;

}  // namespace fovea
