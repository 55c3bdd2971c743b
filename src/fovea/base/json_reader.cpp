#include "fovea/base/json_reader.h"

#include <algorithm>

#include "fovea/base/error.h"

namespace fovea {

// Not by the library's parser callback, with which a long list of objects takes quadratic time.
std::int64_t json_depth(std::string_view text) {
  std::int64_t depth = 0;
  std::int64_t deepest = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (is_quoted) {
      at += letter == '\\' ? 1 : 0;
      is_quoted = letter != '"';
    } else if (letter == '[' || letter == '{') {
      deepest = std::max(deepest, ++depth);
    } else {
      depth -= letter == ']' || letter == '}' ? 1 : 0;
      is_quoted = letter == '"';
    }
  }
  return deepest;
}

Json parse_json(std::string_view text, const std::string& name) {
  if (json_depth(text) > kMaxJsonDepth) {
    throw InputError("{}: its JSON nests deeper than {} levels", name, kMaxJsonDepth);
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& failure) {
    throw InputError("{}: its JSON is damaged: {}", name, failure.what());
  }
}

Json parse_json_or_null(std::string_view text) {
  try {
    return parse_json(text, "");
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace fovea
