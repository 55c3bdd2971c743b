#include "fovea/base/json.h"

#include <cmath>
#include <limits>

namespace fovea {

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
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace fovea
