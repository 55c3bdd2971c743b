// What the plan needs to know of the data.
#pragma once

#include <vector>

#include "fovea/tasks/segment/model/preparation.h"

namespace fovea::segment {

/// The order of axes, with thick slices first, and the usual spacing. It reads only headers, and
/// those of all cases, so that every fold has the same grid.
GridRule surveyed_grid(const Study& study);
/// nnU-Net's target: the median, or the 10th percentile along an axis that is over 3 times coarser
/// and shorter than the others.
Spacing median_spacing(const Study& study, const Indices& cases, const GridRule& rule);
/// Of the cases once resampled by `rule`.
Index3 median_sizes(const Study& study, const Indices& cases, const GridRule& rule);

/// Volume over surface, in the units of `rule`, at the 10th percentile of the class that has the
/// least: a sixth of a cube's side, or half of a thin line's width.
double least_thickness(const Study& study, const Indices& cases, const GridRule& rule);
/// Half the size of the objects at the first percentile, in voxels once resampled by `rule`.
double smallest_object(const Study& study, const Indices& cases, const GridRule& rule);

/// `normalize` is that option's value.
std::vector<ChannelRule> fitted_intensities(const Study& study, const Indices& cases,
                                            std::int64_t channels, const std::string& normalize);

}  // namespace fovea::segment
