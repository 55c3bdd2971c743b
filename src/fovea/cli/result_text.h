#pragma once

#include <string>

#include "fovea/base/json.h"

namespace fovea {

/// A command's result for people to read: one `name: value` per line, objects indented.
std::string result_text(const Json& result);

}  // namespace fovea
