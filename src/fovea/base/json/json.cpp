#include "fovea/base/json/json.h"

#include <cmath>
#include <limits>

#include "fovea/base/text/escapes.h"

namespace fovea {
namespace {

Json with_escaped_names(const Json& value) {
  if (value.is_primitive()) {
    return value.is_string() ? Json(escaped_utf8(value.get_ref<const std::string&>())) : value;
  }
  Json copy = value.is_object() ? Json::object() : Json::array();
  for (const auto& item : value.items()) {
    (value.is_object() ? copy[escaped_utf8(item.key())] : copy.emplace_back()) =
        with_escaped_names(item.value());
  }
  return copy;
}

}  // namespace

Json json_number(double value) {
  if (std::isnan(value)) {
    return nullptr;
  }
  if (std::isinf(value)) {
    return value > 0 ? "inf" : "-inf";
  }
  return value;
}

double number_from_json(const Json& value) {
  if (value.is_null()) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (value.is_string()) {
    return std::numeric_limits<double>::infinity() * (value == "inf" ? 1 : -1);
  }
  return value.get<double>();
}

std::string json_text(const Json& value, int indent) {
  try {
    return value.dump(indent);
  } catch (const Json::type_error&) {
    return with_escaped_names(value).dump(indent);
  }
}

}  // namespace fovea
