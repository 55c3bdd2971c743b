#include "fovea/report/material.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "fovea/base/error.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/process.h"

namespace fovea {
namespace {

/// JSON holds a number that is not finite as null.
double stored_number(const nlohmann::json& value) {
  return value.is_null() ? std::numeric_limits<double>::quiet_NaN() : value.get<double>();
}

std::vector<double> stored_numbers(const nlohmann::json& list) {
  std::vector<double> values;
  for (const nlohmann::json& value : list) {
    values.push_back(stored_number(value));
  }
  return values;
}

}  // namespace

NLOHMANN_JSON_SERIALIZE_ENUM(LineStyle, {{LineStyle::solid, "solid"},
                                         {LineStyle::dashed, "dashed"},
                                         {LineStyle::faint, "faint"},
                                         {LineStyle::dots, "dots"},
                                         {LineStyle::guide, "guide"},
                                         {LineStyle::band, "band"},
                                         {LineStyle::rings, "rings"}})

void to_json(nlohmann::json& json, const ChartLine& line) {
  json = {{"label", line.label}, {"x", line.x}, {"y", line.y}, {"style", line.style}};
  if (line.colour) {
    json["colour"] = *line.colour;
  }
}

void from_json(const nlohmann::json& json, ChartLine& line) {
  json.at("label").get_to(line.label);
  json.at("style").get_to(line.style);
  line.x = stored_numbers(json.at("x"));
  line.y = stored_numbers(json.at("y"));
  if (json.contains("colour")) {
    line.colour = json.at("colour").get<std::size_t>();
  }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ChartMark, x, label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineChart, name, title, x_label, y_label, lines, marks, note,
                                   is_unit_square)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CountChart, name, title, x_label, y_label, rows, columns, counts,
                                   columns_per_share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pen, colour, dashed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PanelOutline, corners, pen, label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColourBar, colours, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Panel, caption, image, width, height, shows_pixels, bar,
                                   outlines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Card, title, note, panels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LegendEntry, pen, label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TextTable, title, columns, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Section, title, note, charts, count_charts, tables, legend,
                                   cards)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Material, sections)

void write_material(const Path& run, const Material& material) {
  nlohmann::json json = material;
  json["format"] = kReportFormatVersion;
  write_file(material_path(run),
             json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

Material read_material(const Path& run) {
  const Path path = material_path(run);
  if (!std::filesystem::exists(path)) {
    return {};
  }
  try {
    const auto json = nlohmann::json(parse_json(read_file(path), path.string()));
    require_report_format(json.at("format").get<std::int64_t>(), path);
    Material material = json.get<Material>();
    // Drawing is what checks that a chart's lists fit together.
    for (const Section& section : material.sections) {
      for (const LineChart& chart : section.charts) {
        chart_svg(chart);
      }
      for (const CountChart& chart : section.count_charts) {
        chart_svg(chart);
      }
    }
    return material;
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& fault) {
    throw InputError("{}: the file is damaged: {}", path.string(), fault.what());
  }
}

Json with_texts_edited(const Json& value, const TextEdit& edit) {
  if (value.is_primitive()) {
    return value.is_string() ? Json(edit(value.get_ref<const std::string&>())) : value;
  }
  Json edited(value.type());
  for (const auto& item : value.items()) {
    if (value.is_object()) {
      edited[edit(item.key())] = with_texts_edited(item.value(), edit);
    } else {
      edited.push_back(with_texts_edited(item.value(), edit));
    }
  }
  return edited;
}

Material with_texts_edited(const Material& material, const TextEdit& edit) {
  return nlohmann::json(with_texts_edited(Json(nlohmann::json(material)), edit)).get<Material>();
}

void require_report_format(std::int64_t version, const Path& path) {
  if (version > kReportFormatVersion) {
    throw InputError(
        "{}: the file has format version {}, but Fovea {} reads up to version {}; use a newer "
        "Fovea",
        path.string(), version, fovea_version(), kReportFormatVersion);
  }
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  text.reserve((bytes.size() + 2) / 3 * 4);
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view group = bytes.substr(start, 3);
    std::uint32_t bits = 0;
    for (std::size_t index = 0; index < group.size(); ++index) {
      bits |= std::uint32_t{static_cast<unsigned char>(group[index])} << (16 - (8 * index));
    }
    for (std::size_t index = 0; index < 4; ++index) {
      text += index <= group.size() ? kDigits[(bits >> (18 - (6 * index))) & 63U] : '=';
    }
  }
  return text;
}

}  // namespace fovea
