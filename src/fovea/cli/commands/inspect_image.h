#pragma once

#include "fovea/base/json/json.h"
#include "fovea/io/mask/mask.h"

namespace fovea {

/// What `inspect` shows.
Json describe_image(const Image& image);
Json describe_mask(const Mask& mask);

Json text_or_null(const std::string& text);
std::string dtype_name(at::ScalarType type);

}  // namespace fovea
