#include "fovea/base/json/json_reader.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/base/json/json_object.h"

namespace fovea {
namespace {

// Listens to the library's parser. Its own builder searches an object's keys for each new one.
class JsonBuilder {
 public:
  explicit JsonBuilder(std::string name) : name_(std::move(name)) {}

  Json take() { return std::move(open_.front().value.at(0)); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  bool binary(Json::binary_t& value) { return add(std::move(value)); }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(std::string& text) {
    open_.back().key = std::move(text);
    return true;
  }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& failure) const {
    throw InputError("{}: its JSON is damaged: {}", name_, failure.what());
  }

 private:
  struct Holder {
    Json value = Json::array();
    std::string key;
    std::unordered_map<std::string, std::ptrdiff_t> places;
  };

  bool open(Json empty) {
    open_.emplace_back().value = std::move(empty);
    return true;
  }

  bool close() {
    Json whole = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(whole));
  }

  bool add(Json value) {
    Holder& holder = open_.back();
    if (holder.value.is_array()) {
      holder.value.push_back(std::move(value));
      return true;
    }
    auto& members = holder.value.get_ref<Json::object_t&>();
    const auto [place, is_new] = holder.places.try_emplace(holder.key, std::ssize(members));
    if (is_new) {
      append_member(holder.value, std::move(holder.key), std::move(value));
    } else {
      (members.begin() + place->second)->second = std::move(value);
    }
    return true;
  }

  std::string name_;
  /// The first is a list that takes the whole text's value.
  std::vector<Holder> open_ = std::vector<Holder>(1);
};

}  // namespace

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
  JsonBuilder builder(name);
  Json::sax_parse(text, &builder);
  return builder.take();
}

Json parse_json_or_null(std::string_view text) {
  try {
    return parse_json(text, "");
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace fovea
