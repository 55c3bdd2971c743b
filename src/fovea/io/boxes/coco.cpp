#include "fovea/io/boxes/coco.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fovea/base/error.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/io/table/text_file.h"

namespace fovea {
namespace {

const Json& coco_member(const Json& object, const char* key) {
  static const Json absent;
  return object.is_object() && object.contains(key) ? object[key] : absent;
}

const Json& coco_list(const Json& root, const char* key) {
  if (!coco_member(root, key).is_array()) {
    throw InputError("it has no list `{}`, expected COCO's images, annotations and categories",
                     key);
  }
  return root[key];
}

/// 7, 7.0 and "7" are one id.
std::string coco_text(const Json& object, const char* key) {
  const Json& value = coco_member(object, key);
  if (value.is_number()) {
    return value.is_number_float() ? fmt::format("{:.17g}", value.get<double>()) : value.dump();
  }
  std::string text = value.is_string() ? trim_blanks(value.get<std::string>()) : "";
  if (text.empty()) {
    throw InputError("`{}` is missing, or is neither a number nor text", key);
  }
  return text;
}

/// Some converters write numbers as text.
double coco_number(const Json& value) {
  return parse_coordinate(value.is_string() ? value.get<std::string>() : json_text(value));
}

std::vector<double> coco_numbers(const Json& list) {
  std::vector<double> numbers;
  for (const Json& value : list) {
    numbers.push_back(coco_number(value));
  }
  return numbers;
}

std::int64_t coco_side(const Json& image, const char* key) {
  const Json& side = coco_member(image, key);
  return side.is_null() ? 0 : std::max<std::int64_t>(std::llround(coco_number(side)), 0);
}

bool is_crowd(const Json& annotation) {
  const Json& mark = coco_member(annotation, "iscrowd");
  return mark.is_boolean() ? mark.get<bool>() : !mark.is_null() && coco_number(mark) != 0;
}

bool has_four_corners(const Json& annotation) {
  const Json& outline = coco_member(annotation, "segmentation");
  return outline.is_array() && outline.size() == 1 && outline[0].is_array() &&
         outline[0].size() == 8;
}

BoxCorners upright_corners(double left, double top, double right, double bottom) {
  return {left, top, right, top, right, bottom, left, bottom};
}

BoxCorners around_polygons(const Json& polygons) {
  std::array<std::vector<double>, 2> along;
  for (const Json& polygon : polygons.is_array() ? polygons : Json()) {
    const std::vector<double> numbers = coco_numbers(polygon);
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      along[at % 2].push_back(numbers[at]);
    }
  }
  if (along[1].empty()) {
    throw InputError("it has neither a `bbox` nor a polygon");
  }
  return upright_corners(std::ranges::min(along[0]), std::ranges::min(along[1]),
                         std::ranges::max(along[0]), std::ranges::max(along[1]));
}

BoxCorners coco_corners(const Json& annotation, bool takes_corners) {
  if (takes_corners && has_four_corners(annotation)) {
    BoxCorners corners{};
    std::ranges::copy(coco_numbers(annotation["segmentation"][0]), corners.begin());
    return corners;
  }
  const std::vector<double> box = coco_numbers(coco_member(annotation, "bbox"));
  if (box.empty()) {
    return around_polygons(coco_member(annotation, "segmentation"));
  }
  if (box.size() != 4) {
    throw InputError("`bbox` has {} values, expected [x, y, width, height]", box.size());
  }
  // CVAT turns the box about its centre, by degrees.
  const Json& turn = coco_member(coco_member(annotation, "attributes"), "rotation");
  const double angle = turn.is_null() ? 0 : coco_number(turn) * std::numbers::pi / 180;
  const BoxCorners turned =
      rectangle_corners(box[0] + (box[2] / 2), box[1] + (box[3] / 2), box[2], box[3], angle);
  return angle == 0 ? upright_corners(box[0], box[1], box[0] + box[2], box[1] + box[3]) : turned;
}

class CocoReader {
 public:
  CocoFile read(const Json& root, const Path& path) {
    is_plain_list_ = root.is_array();
    if (!is_plain_list_) {
      read_lists(root);
    }
    const Json& annotations = is_plain_list_ ? root : coco_list(root, "annotations");
    takes_corners_ = std::ranges::all_of(annotations, [](const Json& one) {
      return has_four_corners(one) || coco_member(one, "segmentation").is_object();
    });
    std::int64_t position = 0;
    for (const Json& annotation : annotations) {
      try {
        add(annotation, ++position);
      } catch (const InputError& fault) {
        file_.faults.push_back(
            fmt::format("{}: annotation {}: {}", path.string(), position, fault.what()));
      }
    }
    return std::move(file_);
  }

 private:
  void read_lists(const Json& root) {
    for (const Json& image : coco_list(root, "images")) {
      std::string name = coco_text(image, "file_name");
      std::ranges::replace(name, '\\', '/');
      const std::string id = coco_text(image, "id");
      if (!places_.emplace(id, file_.images.size()).second) {
        throw InputError("two images have the id {}", id);
      }
      file_.images.push_back(
          {id, name, {.width = coco_side(image, "width"), .height = coco_side(image, "height")}});
    }
    for (const Json& category : coco_list(root, "categories")) {
      const Json& threshold = coco_member(category, "threshold");
      const CocoCategory& own = file_.categories.emplace_back(
          CocoCategory{coco_text(category, "id"), coco_text(category, "name"),
                       threshold.is_null() ? std::nullopt : std::optional(coco_number(threshold))});
      if (!names_.emplace(own.id, own.name).second) {
        throw InputError("two categories have the id {}", own.id);
      }
    }
  }

  void add(const Json& annotation, std::int64_t position) {
    const std::string image = coco_text(annotation, "image_id");
    const std::string category = coco_text(annotation, "category_id");
    if (is_plain_list_ && places_.emplace(image, file_.images.size()).second) {
      file_.images.push_back({image});
    }
    if (!places_.contains(image)) {
      throw InputError("its image_id {} is not among the `images`", image);
    }
    if (!is_plain_list_ && !names_.contains(category)) {
      throw InputError("its category_id {} is not among the `categories`", category);
    }
    const Json& score = coco_member(annotation, "score");
    const BoxLabel box{.corners = coco_corners(annotation, takes_corners_),
                       .name = is_plain_list_ ? category : names_.at(category),
                       .flag = is_crowd(annotation) ? kCrowdFlag : 0,
                       .line = position,
                       .score = score.is_null() ? std::nullopt : std::optional(coco_number(score))};
    file_.images[places_.at(image)].labels.boxes.push_back(box);
    const bool has_outline = !coco_member(annotation, "segmentation").empty();
    file_.outlines += has_outline && !takes_corners_ && box.flag != kCrowdFlag ? 1 : 0;
  }

  CocoFile file_;
  bool is_plain_list_ = false;
  bool takes_corners_ = false;
  std::map<std::string, std::size_t> places_;
  std::map<std::string, std::string> names_;
};

}  // namespace

bool may_be_coco(const Path& path) {
  const std::string text = read_text(path);
  return text.find("\"categories\"") != std::string::npos &&
         text.find("\"annotations\"") != std::string::npos;
}

CocoFile read_coco(const Path& path) {
  const Json root = parse_json(read_text(path), path.string());
  try {
    return CocoReader().read(root, path);
  } catch (const InputError& fault) {
    throw InputError("{}: {}", path.string(), fault.what());
  }
}

}  // namespace fovea
