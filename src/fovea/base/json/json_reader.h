// JSON from a file. Copying or printing a value recurses, so its depth is checked first.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fovea/base/json/json.h"

namespace fovea {

inline constexpr int kMaxJsonDepth = 32;

/// How deeply the lists and objects of `text` nest.
std::int64_t json_depth(std::string_view text);

/// Throws InputError; `name` stands for the file there.
Json parse_json(std::string_view text, const std::string& name);
/// Null for what parse_json() would refuse.
Json parse_json_or_null(std::string_view text);

}  // namespace fovea
