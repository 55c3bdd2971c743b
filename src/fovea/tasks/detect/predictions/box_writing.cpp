#include <algorithm>

#include "fovea/base/files/checksum.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text/escapes.h"
#include "fovea/base/text/text.h"
#include "fovea/io/image/map_keys.h"
#include "fovea/tasks/detect/predictions/box_files.h"

namespace fovea::detect {
namespace {

void write_box_table(const Path& path, const BoxReport& report) {
  CsvWriter table(path,
                  {"image", "class", "score", "x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"});
  for (const ReportedImage& image : report.images) {
    for (const auto& [corners, label, score] : sure_boxes(image.found, report.thresholds)) {
      std::vector<std::string> cells = {image.name, report.classes[label],
                                        csv_number(static_cast<float>(score))};
      for (const Point corner : corners) {
        cells.insert(cells.end(), {csv_number(corner.x), csv_number(corner.y)});
      }
      table.write_row(cells);
    }
  }
  table.commit();
}

void write_coco(const Path& path, const BoxReport& report) {
  Json images = Json::array();
  Json annotations = Json::array();
  const bool are_upright = std::ranges::all_of(report.images, [](const ReportedImage& image) {
    return std::ranges::all_of(image.found, is_upright, &Detection::corners);
  });
  for (const ReportedImage& image : report.images) {
    images.push_back({{"id", images.size() + 1},
                      {"file_name", escaped_utf8(image.name)},
                      {"width", image.extent.width},
                      {"height", image.extent.height}});
    for (const auto& [corners, label, score] : image.found) {
      const Bounds box = bounds_of(corners);
      annotations.push_back({{"id", annotations.size() + 1},
                             {"image_id", images.size()},
                             {"category_id", label + 1},
                             {"bbox", {box.left, box.top, box.width(), box.height()}},
                             {"area", area(corners)},
                             {"iscrowd", 0},
                             {"score", score}});
      if (!are_upright) {
        Json& outline = annotations.back()["segmentation"][0];
        for (const Point corner : corners) {
          outline.push_back(corner.x);
          outline.push_back(corner.y);
        }
      }
    }
  }
  Json categories = Json::array();
  for (std::size_t label = 0; label < report.classes.size(); ++label) {
    categories.push_back({{"id", label + 1},
                          {"name", report.classes[label]},
                          {"threshold", report.thresholds[label]}});
  }
  write_file(path, json_text({{"info", {{"description", "Boxes that Fovea predicted"}}},
                              {"images", std::move(images)},
                              {"categories", std::move(categories)},
                              {"annotations", std::move(annotations)}}) +
                       "\n");
}

/// Closed, and anticlockwise on a map as GeoJSON asks.
Json ring_on_map(Quad corners, const MapPlace& map) {
  const std::array<double, 6>& to = map.transform;
  for (Point& corner : corners) {
    corner = {(to[0] * corner.x) + (to[1] * corner.y) + to[2],
              (to[3] * corner.x) + (to[4] * corner.y) + to[5]};
  }
  if (cross(corners[2] - corners[0], corners[3] - corners[1]) < 0) {
    std::ranges::reverse(corners);
  }
  Json ring = Json::array();
  for (std::size_t corner = 0; corner <= corners.size(); ++corner) {
    ring.push_back({corners[corner % 4].x, corners[corner % 4].y});
  }
  return ring;
}

std::optional<std::uint16_t> system_of(const ReportedImage& image) {
  return image.map ? epsg_code(*image.map) : std::nullopt;
}

void write_geojson(const Path& path, const BoxReport& report) {
  constexpr std::uint16_t kLongitudeAndLatitude = 4326;
  Json collection = {{"type", "FeatureCollection"}};
  if (const auto code = system_of(report.images.front()); code && *code != kLongitudeAndLatitude) {
    collection["crs"] = {
        {"type", "name"},
        {"properties", {{"name", fmt::format("urn:ogc:def:crs:EPSG::{}", *code)}}}};
  }
  Json& features = collection["features"] = Json::array();
  for (const ReportedImage& image : report.images) {
    for (const auto& [corners, label, score] : sure_boxes(image.found, report.thresholds)) {
      features.push_back({{"type", "Feature"},
                          {"properties",
                           {{"image", escaped_utf8(image.name)},
                            {"class", report.classes[label]},
                            {"score", score}}},
                          {"geometry",
                           {{"type", "Polygon"},
                            {"coordinates", Json::array({ring_on_map(
                                                corners, image.map.value_or(MapPlace()))})}}}});
    }
  }
  write_file(path, json_text(collection) + "\n");
}

}  // namespace

BoxFormat box_format_of(const Path& path) {
  const std::string suffix =
      std::filesystem::is_directory(path) ? "" : lowercase(path.extension().string());
  return suffix == ".csv"       ? BoxFormat::table
         : suffix == ".json"    ? BoxFormat::coco
         : suffix == ".geojson" ? BoxFormat::geojson
                                : BoxFormat::folder;
}

void write_boxes(const Path& path, BoxFormat format, const BoxReport& report) {
  if (format == BoxFormat::table) {
    write_box_table(path, report);
  } else if (format == BoxFormat::coco) {
    write_coco(path, report);
  } else if (format == BoxFormat::geojson) {
    write_geojson(path, report);
  } else {
    Results results;
    for (const ReportedImage& image : report.images) {
      results[image.id] = image.found;
    }
    write_results(path, results, report.classes);
    write_thresholds(path, report.classes, {{"", report.thresholds}});
  }
}

void write_thresholds(const Path& folder, const ClassNames& classes,
                      const ImageThresholds& images) {
  const Thresholds first = images.empty() ? Thresholds() : images.begin()->second;
  const bool are_alike =
      std::ranges::all_of(images, [&](const auto& image) { return image.second == first; });
  Json by_class = Json::object();
  for (std::size_t label = 0; label < first.size(); ++label) {
    std::map<std::string, double> by_image;
    for (const auto& [name, own] : images) {
      by_image[name] = own[label];
    }
    by_class[classes[label]] = are_alike ? Json(first[label]) : Json(by_image);
  }
  write_file(folder / kThresholdsFile, json_text(by_class, 2) + "\n");
}

void require_one_map(const BoxReport& report) {
  const auto system = [](const ReportedImage& image) {
    if (!image.map) {
      return std::string("on no map");
    }
    const MapPlace& map = *image.map;
    return system_of(image)
               ? fmt::format("in EPSG:{}", *system_of(image))
               : fmt::format("in a system of its own ({})",
                             checksum_text(checksum(json_text(Json{map.keys, map.key_numbers}))));
  };
  const ReportedImage& first = report.images.front();
  for (const ReportedImage& image : report.images) {
    if (system(image) != system(first)) {
      throw InputError(
          "{} lies {}, but {} {}; a GeoJSON file has one system, so predict them apart", first.name,
          system(first), image.name, system(image));
    }
  }
}

void write_counts(const Path& path, const BoxReport& report) {
  std::vector<std::string> header = {"image", "total"};
  header.insert(header.end(), report.classes.begin(), report.classes.end());
  CsvWriter table(path, header);
  for (const ReportedImage& image : report.images) {
    const Detections sure = sure_boxes(image.found, report.thresholds);
    std::vector<std::int64_t> counts(report.classes.size());
    for (const Detection& detection : sure) {
      ++counts[detection.label];
    }
    std::vector<std::string> cells = {image.name, std::to_string(sure.size())};
    for (const std::int64_t count : counts) {
      cells.push_back(std::to_string(count));
    }
    table.write_row(cells);
  }
  table.commit();
}

}  // namespace fovea::detect
