#include "fovea/base/options/options.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

template <typename Field>
struct FieldTraits {
  using Element = Field;
  static constexpr bool is_list = false;
  static constexpr bool is_optional = false;
};
template <typename Value>
struct FieldTraits<std::optional<Value>> : FieldTraits<Value> {
  static constexpr bool is_optional = true;
};
template <typename Value>
struct FieldTraits<std::vector<Value>> : FieldTraits<Value> {
  static constexpr bool is_list = true;
};

template <typename Wanted>
bool holds_elements(const OptionTarget& target) {
  return std::visit(
      []<typename Field>(Field*) {
        return std::is_same_v<typename FieldTraits<Field>::Element, Wanted>;
      },
      target);
}

bool parse_switch(const std::string& text, const std::string& origin) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") {
    return true;
  }
  if (word == "false" || word == "no" || word == "off" || word == "0") {
    return false;
  }
  throw InputError("{}: '{}' is not true or false", origin, text);
}

void check_bounds(const Option& option, double value, const std::string& text,
                  const std::string& origin) {
  if (option.bounds && (value < option.bounds->first || value > option.bounds->second)) {
    throw InputError("{}: {} is outside the range {} to {}", origin, text, option.bounds->first,
                     option.bounds->second);
  }
}

template <typename Number>
Number parse_option_number(const Option& option, const std::string& text,
                           const std::string& origin) {
  const std::optional<double> real = parse_real(trim(text));
  if (!real || !std::isfinite(*real)) {
    throw InputError("{}: '{}' is not a number", origin, text);
  }
  check_bounds(option, *real, text, origin);
  if constexpr (std::is_integral_v<Number>) {
    const bool fits = std::abs(*real) < static_cast<double>(std::numeric_limits<Number>::max());
    if (!fits || *real != std::floor(*real)) {
      throw InputError("{}: '{}' is {}", origin, text, fits ? "not a whole number" : "too large");
    }
    return static_cast<Number>(parse_integer(trim(text)).value_or(std::llround(*real)));
  } else {
    return *real;
  }
}

template <typename Element>
Element parse_element(const Option& option, const std::string& text, const std::string& origin) {
  if (!option.allowed.empty() && std::ranges::find(option.allowed, text) == option.allowed.end()) {
    throw InputError("{}: '{}' is not one of {}{}", origin, text, join(option.allowed, ", "),
                     suggestion(text, option.allowed));
  }
  if constexpr (std::is_same_v<Element, bool>) {
    return parse_switch(text, origin);
  } else if constexpr (std::is_arithmetic_v<Element>) {
    return parse_option_number<Element>(option, text, origin);
  } else {
    return text;
  }
}

template <typename Element>
std::string element_text(const Element& value) {
  if constexpr (std::is_arithmetic_v<Element>) {
    return fmt::format("{}", value);
  } else {
    return std::string(value);
  }
}

std::vector<std::string> split_each_at_commas(const std::vector<std::string>& texts) {
  std::vector<std::string> parts;
  for (const std::string& text : texts) {
    for (const std::string& part : split(text, ',')) {
      parts.push_back(trim(part));
    }
  }
  return parts;
}

}  // namespace

Option& Option::range(double low, double high) {
  bounds = {low, high};
  return *this;
}

Option& Option::choices(std::vector<std::string> values) {
  allowed = std::move(values);
  return *this;
}

Option& Option::placeholder(std::string text) {
  value_name = std::move(text);
  return *this;
}

Option& Option::default_is(std::string text) {
  default_text = std::move(text);
  return *this;
}

Option& Option::comma_separated() {
  splits_at_commas = true;
  return *this;
}

Option& Option::transient() {
  recorded = false;
  return *this;
}

Option& Option::common() {
  is_common = true;
  return *this;
}

bool Option::is_switch() const { return holds_elements<bool>(target); }
bool Option::is_path() const { return holds_elements<Path>(target); }
bool Option::is_text() const { return is_path() || holds_elements<std::string>(target); }

std::string Option::type_name() const {
  if (is_text()) {
    return is_path() ? "path" : "text";
  }
  return is_switch() ? "switch" : holds_elements<double>(target) ? "number" : "integer";
}

bool Option::is_list() const {
  return std::visit([]<typename Field>(Field*) { return FieldTraits<Field>::is_list; }, target);
}

std::vector<std::string> Option::values() const {
  std::vector<std::string> texts;
  std::visit(
      [&]<typename Field>(Field* field) {
        if constexpr (FieldTraits<Field>::is_list) {
          for (const auto& element : *field) {
            texts.push_back(element_text(element));
          }
        } else if constexpr (FieldTraits<Field>::is_optional) {
          if (field->has_value()) {
            texts.push_back(element_text(**field));
          }
        } else if (const std::string text = element_text(*field); !text.empty()) {
          texts.push_back(text);
        }
      },
      target);
  return texts;
}

void Option::assign(const std::vector<std::string>& texts, const std::string& origin) {
  std::visit(
      [&]<typename Field>(Field* field) {
        using Element = FieldTraits<Field>::Element;
        if constexpr (FieldTraits<Field>::is_list) {
          // A file's own list is taken as it is, so that its elements may hold commas.
          const bool splits =
              std::is_arithmetic_v<Element> || (splits_at_commas && texts.size() == 1);
          field->clear();
          for (const std::string& text : splits ? split_each_at_commas(texts) : texts) {
            field->push_back(parse_element<Element>(*this, text, origin));
          }
        } else {
          if (texts.size() != 1) {
            throw InputError("{}: takes one value, not {}", origin, texts.size());
          }
          *field = parse_element<Element>(*this, texts.front(), origin);
        }
      },
      target);
  given = true;
}

Option* OptionSet::find(const std::string& name) {
  const auto found = std::ranges::find(options_, name, &Option::name);
  return found == options_.end() ? nullptr : &*found;
}

std::vector<std::string> OptionSet::names() const {
  std::vector<std::string> declared;
  declared.reserve(options_.size());
  for (const Option& option : options_) {
    declared.push_back(option.name);
  }
  return declared;
}

Option& OptionSet::declare(std::string name, OptionTarget target, std::string help) {
  if (find(name) != nullptr) {
    throw Error("the option --{} is declared twice", name);
  }
  Option& option = options_.emplace_back(Option{
      .name = std::move(name), .help = std::move(help), .heading = heading_, .target = target});
  option.default_text = join(option.values(), ",");
  if (option.is_text()) {
    option.value_name = option.is_path() ? "PATH" : "TEXT";
  } else {
    option.value_name = holds_elements<double>(target) ? "X" : "N";
  }
  return option;
}

bool OptionSet::field_is_given(const void* field) const {
  return std::ranges::any_of(options_, [&](const Option& option) {
    return option.given &&
           std::visit([](const void* address) { return address; }, option.target) == field;
  });
}

bool OptionSet::given_by_name(std::string_view name) const {
  return std::ranges::any_of(
      options_, [&](const Option& option) { return option.given && option.name == name; });
}

}  // namespace fovea
