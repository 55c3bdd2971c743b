#pragma once

#include <string_view>

namespace fovea {

/// Why a build with FOVEA_CODECS off refuses something, for each layer's without_codecs.cpp.
inline constexpr std::string_view kBuiltWithoutCodecs =
    "this Fovea was built without the codecs (FOVEA_CODECS is off)";

}  // namespace fovea
