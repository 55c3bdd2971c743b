#pragma once

#include <cstdint>
#include <string>

#include "fovea/base/json/json.h"

namespace fovea {

/// A result that has this key is printed as just that text.
inline constexpr const char* kPlainText = "plain_text";

/// Most commands have logged their findings by the time that they have a result.
enum class FindingsShown : std::uint8_t { counted, listed };

/// A command's result for people to read: scores, short tables and labelled values.
std::string result_text(const Json& result, FindingsShown findings = FindingsShown::counted);

}  // namespace fovea
