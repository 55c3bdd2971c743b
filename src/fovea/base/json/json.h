#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace fovea {

template <typename Value, typename = void>
struct JsonConversion : nlohmann::adl_serializer<Value> {};

/// The library's own conversion would cut 2.5 to 2, and wrap what does not fit.
template <std::integral Whole>
  requires(sizeof(Whole) > 1)
struct JsonConversion<Whole> : nlohmann::adl_serializer<Whole> {
  template <typename AnyJson>
  static void from_json(const AnyJson& json, Whole& value) {
    // x86's long double holds every 64-bit integer.
    const auto exact = json.template get<long double>();
    if (exact != std::trunc(exact) || exact < std::numeric_limits<Whole>::min() ||
        exact > std::numeric_limits<Whole>::max()) {
      throw AnyJson::type_error::create(302, json.dump() + " is not a whole number in range",
                                        &json);
    }
    nlohmann::adl_serializer<Whole>::from_json(json, value);
  }
};

/// Keeps the order of its keys.
using Json =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t,
                         std::uint64_t, double, std::allocator, JsonConversion>;

/// NaN (undefined) becomes null and infinity becomes "inf", as JSON has neither.
Json json_number(double value);
/// The reverse of json_number().
double number_from_json(const Json& value);

/// Never throws on file names that are not UTF-8. An indent of -1 gives one line.
std::string json_text(const Json& value, int indent = -1);

}  // namespace fovea
