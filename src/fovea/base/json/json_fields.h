// A struct lists its stored fields once, in a visit() that serves for writing and for reading:
//
//   void visit(Window& window, const auto& field) {
//     field("center", window.center);
//     field("inverted", window.inverted, kMayBeAbsent);
//   }
//
// It must be found by argument-dependent lookup. Such structs may nest, also in lists and
// optionals.
#pragma once

#include <optional>
#include <vector>

#include "fovea/base/json/json.h"

namespace fovea {

/// Marks a field that older files lack. It then keeps the value that it has.
inline constexpr struct MayBeAbsent {
} kMayBeAbsent;

struct AnyFieldVisitor {
  void operator()(const auto&... /*arguments*/) const {}
};
template <typename Value>
concept HasFields = requires(Value& value) { visit(value, AnyFieldVisitor()); };

template <typename Value, template <typename...> typename Holder>
inline constexpr bool kIsHolder = false;
template <template <typename...> typename Holder, typename... Arguments>
inline constexpr bool kIsHolder<Holder<Arguments...>, Holder> = true;

template <typename Value>
Json fields_to_json(const Value& value) {
  if constexpr (kIsHolder<Value, std::optional>) {
    return value ? fields_to_json(*value) : Json();
  } else if constexpr (kIsHolder<Value, std::vector>) {
    Json list = Json::array();
    for (const auto& element : value) {
      list.push_back(fields_to_json(element));
    }
    return list;
  } else if constexpr (HasFields<Value>) {
    Json object = Json::object();
    Value visited = value;
    visit(visited, [&](const char* key, const auto& field, auto... /*absent*/) {
      object[key] = fields_to_json(field);
    });
    return object;
  } else {
    return value;
  }
}

/// Throws Json::exception for a key that is missing or a value of another type.
template <typename Value>
void fields_from_json(Value& value, const Json& json) {
  if constexpr (kIsHolder<Value, std::optional>) {
    value.reset();
    if (!json.is_null()) {
      fields_from_json(value.emplace(), json);
    }
  } else if constexpr (kIsHolder<Value, std::vector>) {
    value.clear();
    for (const Json& element : json.get_ref<const Json::array_t&>()) {
      fields_from_json(value.emplace_back(), element);
    }
  } else if constexpr (HasFields<Value>) {
    visit(value, [&](const char* key, auto& field, auto... absent) {
      if (sizeof...(absent) == 0 || json.contains(key)) {
        fields_from_json(field, json.at(key));
      }
    });
  } else {
    json.get_to(value);
  }
}

}  // namespace fovea
