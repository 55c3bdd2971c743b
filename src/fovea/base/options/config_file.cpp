#include "fovea/base/options/config_file.h"

#include <toml++/toml.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

// TOML holds only UTF-8, but a file name may be any bytes. Such a name's high bytes are written as
// the private-use characters U+F780 to U+F7FF, so that its run can still be resumed.
constexpr unsigned kEscapedByteBase = 0xF700;

bool is_toml_text(const std::string& text) {
  std::string printable = text;
  std::ranges::replace_if(printable, [](unsigned char letter) { return letter < 0x80; }, 'x');
  try {
    return !toml::parse("key = '" + printable + "'").empty();
  } catch (const toml::parse_error&) {
    return false;
  }
}

std::string restore_escaped_bytes(const std::string& text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.size() >= 3 && (rest.starts_with("\xEF\x9E") || rest.starts_with("\xEF\x9F"))) {
      bytes += static_cast<char>(((rest[1] & 0x03) << 6) | (rest[2] & 0x3F));
      at += 2;
    } else {
      bytes += text[at];
    }
  }
  return bytes;
}

void append_values(const toml::node& node, const Path& path, ConfigEntry& entry) {
  if (const auto* list = node.as_array()) {
    for (const toml::node& element : *list) {
      append_values(element, path, entry);
    }
  } else if (const auto* text = node.as_string()) {
    entry.values.push_back(restore_escaped_bytes(text->get()));
  } else if (const auto* whole = node.as_integer()) {
    entry.values.push_back(std::to_string(whole->get()));
  } else if (const auto* real = node.as_floating_point()) {
    entry.values.push_back(fmt::format("{}", real->get()));
  } else if (const auto* flag = node.as_boolean()) {
    entry.values.emplace_back(flag->get() ? "true" : "false");
  } else {
    throw InputError("{}:{}: {}: expected a number, text in quotes, true or false", path.string(),
                     entry.line, entry.key);
  }
}

void append_entries(const toml::table& table, const std::string& prefix, const Path& path,
                    std::vector<ConfigEntry>& entries) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + std::string(key.str());
    if (const auto* inner = node.as_table()) {
      append_entries(*inner, name + ".", path, entries);
      continue;
    }
    entries.push_back({.key = name, .line = static_cast<int>(node.source().begin.line)});
    append_values(node, path, entries.back());
  }
}

std::string toml_quoted(const std::string& text) {
  const bool escapes_bytes = !is_toml_text(text) || restore_escaped_bytes(text) != text;
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') {
      quoted += {'\\', letter};
    } else if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else if (escapes_bytes && static_cast<unsigned char>(letter) >= 0x80) {
      quoted += fmt::format("\\u{:04x}", kEscapedByteBase + static_cast<unsigned char>(letter));
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

}  // namespace

std::vector<ConfigEntry> read_config(const Path& path) {
  const std::string text = read_file(path);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw InputError("{}:1: the file is UTF-16, but TOML must be saved as UTF-8", path.string());
  }
  std::vector<ConfigEntry> entries;
  try {
    append_entries(toml::parse(text), "", path, entries);
  } catch (const toml::parse_error& failure) {
    throw InputError("{}:{}: not valid TOML: {}", path.string(), failure.source().begin.line,
                     failure.description());
  }
  std::ranges::stable_sort(entries, {}, &ConfigEntry::line);
  return entries;
}

void apply_config(const Path& path, OptionSet& options,
                  const std::vector<std::string>& passed_over) {
  for (ConfigEntry& entry : read_config(path)) {
    const std::string place = fmt::format("{}:{}", path.string(), entry.line);
    Option* option = options.find(entry.key);
    if (option == nullptr) {
      if (std::ranges::find(passed_over, entry.key) != passed_over.end()) {
        continue;
      }
      throw InputError("{}: unknown option '{}'{}", place, entry.key,
                       suggestion(split(entry.key, '.').back(), options.names()));
    }
    for (std::string& value : entry.values) {
      if (option->is_path() && !value.empty()) {
        value = absolute_path(absolute_path(path).parent_path() / value).string();
      }
    }
    option->assign(entry.values, place + ": " + entry.key);
  }
}

std::string config_text(const OptionSet& options) {
  std::string text;
  std::string heading;
  for (const Option& option : options.all()) {
    std::vector<std::string> values = option.values();
    if (!option.recorded || values.empty()) {
      continue;
    }
    if (option.heading != heading) {
      heading = option.heading;
      text += fmt::format("\n# {}\n", heading);
    }
    for (std::string& value : values) {
      if (option.is_text()) {
        value = toml_quoted(option.is_path() ? absolute_path(value).string() : value);
      }
    }
    text += fmt::format("{} = {}\n", option.name,
                        option.is_list() ? "[" + join(values, ", ") + "]" : values.front());
  }
  return text;
}

}  // namespace fovea
