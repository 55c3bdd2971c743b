#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "fovea/data/study/study.h"
#include "fovea/weights/model_file.h"
#include "fovea/workflow/model.h"

namespace fovea::classify {

/// Where a slice lies, by its table's row and else by its DICOM header.
struct SlicePlace {
  /// Empty without a series. A table's has the patient too, as it may number each one's from 1.
  std::string series;
  std::optional<double> position;
};

SlicePlace place_of(const Case& slice, const std::optional<DicomInfo>& header);

/// `predict --features`. The file also holds `model` itself, and the split of the run that the
/// model's file lies in. It refers to its arguments.
std::unique_ptr<PredictionWriter> feature_writer(const Path& path, const Study& study,
                                                 const ModelFile& model, std::int64_t seed);

}  // namespace fovea::classify
