#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/tasks/classify/features/feature_writer.h"

namespace fovea::series {

/// Slices of a study, by rising position.
using Series = Indices;

/// Throws InputError for a slice without a series or a position.
void require_place(const std::string& name, const classify::SlicePlace& place);

/// The series that those slices make up, with the study's slices that are their context.
std::vector<Series> series_of(const Study& study, const Indices& slices);

/// A warning for each series in which two slices have one position.
Findings tied_positions(const Study& study, const std::vector<Series>& series);

/// Of slices from feature files: float32 [slices, views, features].
at::Tensor stored_features(const Study& study, const Series& members);

}  // namespace fovea::series
