#pragma once

#include <string>
#include <utility>

#include "fovea/base/json/json.h"

namespace fovea {

/// Adds a key that `object` does not have yet. `object[key]` would first search all the others,
/// which takes quadratic time where a file decides how many there are.
inline void append_member(Json& object, std::string key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(std::move(key), std::move(value));
}

}  // namespace fovea
