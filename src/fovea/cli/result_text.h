#pragma once

#include <string>

#include "fovea/base/json.h"

namespace fovea {

/// A result that has this key is printed as just that text.
inline constexpr const char* kPlainText = "plain_text";

/// A command's result for people to read: one `name: value` per line, objects indented.
std::string result_text(const Json& result);

}  // namespace fovea
