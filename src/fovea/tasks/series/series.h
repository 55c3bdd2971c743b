#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/tasks/classify/features/slices.h"

namespace fovea::series {

/// Slices of a study, by rising position.
using Series = Indices;

/// Throws InputError for a slice without a series or a position.
void require_place(const std::string& name, const classify::SlicePlace& place);

/// The series that those slices make up, with the study's slices that are their context.
/// Each orientation and phase of a DICOM series is one of its own.
std::vector<Series> series_of(const Study& study, const Indices& slices);

/// A warning for each series of those slices that was split, or in which two slices have one
/// position.
Findings order_findings(const Study& study, const Indices& slices);

/// Of slices from feature files: float32 [slices, views, features].
at::Tensor stored_features(const Study& study, const Series& members);

Indices joined_series(const std::vector<Series>& series);

}  // namespace fovea::series
