#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "fovea/base/random.h"

namespace fovea::series {

/// A made-up CT scan of a head. It is a drawing, and teaches nothing about real scans.
struct Phantom {
  /// float32 [slices, 64, 64], from the lowest slice up.
  at::Tensor hounsfield;
  /// bool [slices, 6], in the order of the head-CT labels.
  at::Tensor labels;
};

/// Haemorrhages run through several slices and fade at their ends, while look-alikes show in one
/// slice alone. So neighbouring slices tell what one slice cannot.
/// The kind of haemorrhage goes round with `number`, so that few heads cover them all.
Phantom draw_phantom(std::int64_t number, Key key);

}  // namespace fovea::series
