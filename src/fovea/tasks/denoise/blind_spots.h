// Learning from noisy images alone: a hidden pixel's noise cannot be told from its neighbours, but
// its signal can (Noise2Void; Krull et al., 2019). The median is N2V2's (Höck et al., 2022).
#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/base/random.h"
#include "fovea/data/study/study.h"

namespace fovea::denoise {

/// bool, of these sizes: the pixels to hide, each with this chance.
at::Tensor random_spots(at::IntArrayRef sizes, double share, Random& random);
/// For scores: every fourth pixel along each of the last `axes`.
at::Tensor regular_spots(at::IntArrayRef sizes, int axes);

/// `values` [..., depth, height, width] with each spot replaced by the median of its neighbours
/// that are no spots. With two `axes` they lie in its own slice.
at::Tensor with_spots_hidden(const at::Tensor& values, const at::Tensor& spots, int axes);

/// A warning if neighbouring pixels of these cases share their noise, which a blind spot then
/// keeps.
Findings correlation_findings(const Study& study, const Indices& indices);

}  // namespace fovea::denoise
