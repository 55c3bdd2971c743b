#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// The field that an option fills. An empty string, path, list or optional means "not set".
/// A list is given by repeating its flag; lists of numbers may also be comma-separated.
using OptionTarget =
    std::variant<bool*, int*, std::int64_t*, double*, std::string*, Path*, std::optional<int>*,
                 std::optional<std::int64_t>*, std::optional<double>*, std::vector<int>*,
                 std::vector<std::int64_t>*, std::vector<double>*, std::vector<std::string>*,
                 std::vector<Path>*>;

/// One declaration gives the flag, the key in a TOML file, the help and the allowed values.
/// The default is the field's value when it is declared.
struct Option {
  std::string name;
  std::string help;
  std::string heading;
  OptionTarget target;
  std::string default_text;
  std::string value_name;
  std::optional<std::pair<double, double>> bounds;
  std::vector<std::string> allowed;
  bool splits_at_commas = false;
  bool recorded = true;
  bool given = false;
  bool is_common = false;

  /// Both ends are allowed.
  Option& range(double low, double high);
  Option& choices(std::vector<std::string> values);
  /// What the help calls the value, such as "COLUMN=VALUE".
  Option& placeholder(std::string text);
  /// What the help says of a default that is worked out later, such as "suits the images".
  Option& default_is(std::string text);
  Option& comma_separated();
  /// About this one call and not the run, so left out of config.toml.
  Option& transient();
  /// Among the few that the short help shows.
  Option& common();

  bool is_switch() const;
  bool is_list() const;
  bool is_path() const;
  bool is_text() const;
  std::string type_name() const;
  /// The field's present value, one string per element.
  std::vector<std::string> values() const;
  /// Checks and stores. `origin` starts an error's message: "--lr" or "run.toml:3: lr".
  void assign(const std::vector<std::string>& texts, const std::string& origin);
};

/// The options of one command. It refers to the fields, which must outlive it.
class OptionSet {
 public:
  /// Titles the options declared after it, in the help.
  void heading(std::string title) { heading_ = std::move(title); }

  template <typename Field>
  Option& add(std::string name, Field& field, std::string help) {
    return declare(std::move(name), OptionTarget(&field), std::move(help));
  }

  /// Whether a flag or a configuration file set this field.
  template <typename Field>
  bool given(const Field& field) const {
    return field_is_given(&field);
  }

  bool given_by_name(std::string_view name) const;

  /// A default that depends on the data: it yields to what the user gave.
  template <typename Field, typename Value>
  void suggest(Field& field, Value&& value) const {
    if (!given(field)) {
      field = std::forward<Value>(value);
    }
  }

  /// Null when there is no such option.
  Option* find(const std::string& name);
  std::vector<std::string> names() const;
  const std::deque<Option>& all() const { return options_; }

 private:
  Option& declare(std::string name, OptionTarget target, std::string help);
  bool field_is_given(const void* field) const;

  std::deque<Option> options_;
  std::string heading_;
};

}  // namespace fovea
