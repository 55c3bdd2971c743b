#include "fovea/cli/result_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "fovea/base/text.h"

namespace fovea {
namespace {

std::string inline_text(const Json& value) {
  if (value.is_null()) {
    return "undefined";
  }
  if (value.is_number_float()) {
    return fmt::format("{:.5g}", value.get<double>());
  }
  if (value.is_primitive()) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  }
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    const std::string text = item.value().is_structured() ? "[" + inline_text(item.value()) + "]"
                                                          : inline_text(item.value());
    parts.push_back(value.is_object() ? item.key() + " " + text : text);
  }
  return join(parts, ", ");
}

std::string interval_text(const Json& intervals, const std::string& metric) {
  if (!intervals.contains(metric) || intervals[metric].size() != 2) {
    return "";
  }
  return fmt::format("  (95 % interval {} to {})", inline_text(intervals[metric].front()),
                     inline_text(intervals[metric].back()));
}

std::string object_text(const Json& object, const std::string& indent, const Json& own_intervals) {
  std::string text;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    if ((value.is_structured() && value.empty()) ||
        (item.key() == "intervals" && object.contains("metrics"))) {
      continue;
    }
    text += indent + item.key() + ":";
    if (value.is_object()) {
      text +=
          '\n' + object_text(value, indent + "  ",
                             item.key() == "metrics" ? object.value("intervals", Json()) : Json());
    } else if (value.is_array() && value.front().is_object()) {
      text += '\n';
      for (const Json& element : value) {
        const bool is_finding = item.key() == "findings";
        text +=
            indent + "  " +
            (is_finding ? fmt::format("{} ({}): {}", inline_text(element["severity"]),
                                      inline_text(element["kind"]), inline_text(element["message"]))
                        : inline_text(element)) +
            '\n';
      }
    } else {
      text += ' ' + inline_text(value) + interval_text(own_intervals, item.key()) + '\n';
    }
  }
  return text;
}

}  // namespace

std::string result_text(const Json& result) {
  return result.contains(kPlainText) ? result[kPlainText].get<std::string>()
                                     : object_text(result, "", Json());
}

}  // namespace fovea
