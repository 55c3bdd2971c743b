#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace fovea {

/// Empty for a variable that is not set or is empty.
inline std::optional<std::string> environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace fovea
