#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace fovea {

using Json = nlohmann::ordered_json;

/// NaN (undefined) becomes null and infinity becomes "inf", as JSON has neither.
Json json_number(double value);
/// The reverse of json_number().
double number_from_json(const Json& value);

/// Never throws on file names that are not UTF-8. An indent of -1 gives one line.
std::string json_text(const Json& value, int indent = -1);

}  // namespace fovea
