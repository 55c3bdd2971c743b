#include <algorithm>
#include <cmath>
#include <optional>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/io/table/text_file.h"

namespace fovea {
namespace {

using BoxWords = std::vector<std::string>;

// A corner may stick out of the image, but not by more than the image's own size.
constexpr double kLeastRelativeCorner = -1;
constexpr double kMostRelativeCorner = 2;

std::string shortened_word(const std::string& word) {
  constexpr std::size_t longest = 40;
  return word.size() > longest ? word.substr(0, longest) + "..." : word;
}

/// Spreadsheets write 1 as "1.0".
std::optional<int> parse_box_count(const std::string& word) {
  const std::optional<double> value = parse_real(word);
  if (!value || !(*value >= 0 && *value <= 1e6) || *value != std::floor(*value)) {
    return std::nullopt;
  }
  return static_cast<int>(*value);
}

bool is_relative_corner(const std::string& word) {
  const std::optional<double> value = parse_real(word);
  return value && *value >= kLeastRelativeCorner && *value <= kMostRelativeCorner;
}

bool is_dota_header(const BoxWords& words) {
  const std::string start = lowercase(words[0] + (words.size() > 1 ? words[1] : ""));
  return start.starts_with("imagesource:") || start.starts_with("gsd:");
}

/// A DOTA line can be all numbers too, but its corners are then pixels.
bool is_yolo_line(const BoxWords& words, bool has_names) {
  const auto is_number = [](const std::string& word) { return parse_real(word).has_value(); };
  const std::span<const std::string> rest = std::span(words).subspan(1);
  if (has_names) {
    return words.size() < 9 || is_number(words[8]);
  }
  return rest.size() >= 4 && std::ranges::all_of(rest, is_relative_corner);
}

BoxLabel parse_dota_line(const BoxWords& words) {
  if (words.size() != 9 && words.size() != 10) {
    throw InputError("found {} values, expected 'x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]'",
                     words.size());
  }
  BoxLabel box{.corners = parse_corners(words), .name = words[8]};
  if (words.size() == 10) {
    const std::optional<int> flag = parse_box_count(words[9]);
    if (!flag) {
      throw InputError("the difficult flag is '{}', expected 0, 1 or 2 (a class is one word)",
                       shortened_word(words[9]));
    }
    box.flag = *flag;
  }
  return box;
}

BoxLabel parse_yolo_line(const BoxWords& words, const BoxWords& names) {
  if (words.size() != 5 && words.size() != 9) {
    throw InputError(
        "found {} values, expected 'class x y width height' or 'class x1 y1 x2 y2 x3 y3 x4 y4'",
        words.size());
  }
  if (names.empty()) {
    throw InputError(
        "this is a YOLO line, but no data.yaml, classes.txt or obj.names gives its classes");
  }
  const std::optional<int> index = parse_box_count(words[0]);
  if (!index || *index >= std::ssize(names)) {
    throw InputError("the class is '{}', expected a number from 0 to {}", shortened_word(words[0]),
                     names.size() - 1);
  }
  const std::span<const std::string> values = std::span(words).subspan(1);
  const BoxCorners corners =
      values.size() == 4
          ? rectangle_corners(parse_coordinate(values[0]), parse_coordinate(values[1]),
                              parse_coordinate(values[2]), parse_coordinate(values[3]))
          : parse_corners(values);
  if (const auto far = std::ranges::find_if_not(values, is_relative_corner); far != values.end()) {
    throw InputError(
        "the coordinate is {}, expected a share of the image's size, about 0 to 1; the labels seem "
        "to be in pixels or percent",
        *far);
  }
  return {.corners = corners, .name = names[*index]};
}

/// How far the middles of the diagonals lie apart: 0 in a rectangle.
double skew_of(const BoxCorners& at) {
  return std::hypot(at[0] + at[4] - at[2] - at[6], at[1] + at[5] - at[3] - at[7]) / 2;
}

/// A YOLO-OBB line in pixels passes for a DOTA line whose class is a number. It is told by which
/// eight of its numbers make a rectangle.
bool starts_with_its_class(const BoxLabel& box) {
  // In pixels: what rounding the corners leaves.
  constexpr double kMostSkew = 1.5;
  const std::optional<double> last = parse_real(box.name);
  BoxCorners shifted{};
  std::ranges::copy(std::span(box.corners).subspan(1), shifted.begin());
  shifted.back() = last.value_or(0);
  return last && box.corners[0] == std::floor(box.corners[0]) && skew_of(shifted) <= kMostSkew &&
         skew_of(box.corners) > kMostSkew;
}

}  // namespace

BoxCorners rectangle_corners(double x, double y, double width, double height, double angle) {
  if (width < 0 || height < 0) {
    throw InputError("the box is {} by {}, expected no negative side", width, height);
  }
  const double ux = width / 2 * std::cos(angle);
  const double uy = width / 2 * std::sin(angle);
  const double vx = -height / 2 * std::sin(angle);
  const double vy = height / 2 * std::cos(angle);
  return {x - ux + vx, y - uy + vy, x - ux - vx, y - uy - vy,
          x + ux - vx, y + uy - vy, x + ux + vx, y + uy + vy};
}

std::vector<std::string> split_words(std::string_view line) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  std::string text = trim_blanks(line);
  for (std::size_t at = 0; (at = text.find(no_break_space, at)) != std::string::npos;) {
    text.replace(at, no_break_space.size(), "  ");
  }
  std::vector<std::string> words;
  for (std::size_t end = 0, begin = 0;
       (begin = text.find_first_not_of(" \t", end)) != std::string::npos;) {
    end = text.find_first_of(" \t", begin);
    words.push_back(text.substr(begin, end - begin));
  }
  return words;
}

double parse_coordinate(const std::string& word) {
  const std::optional<double> value = parse_real(word);
  if (!value || !std::isfinite(*value)) {
    throw InputError("the coordinate is '{}', expected a finite number", shortened_word(word));
  }
  if (std::abs(*value) > kMaxBoxCoordinate) {
    throw InputError("the coordinate is {}, expected at most {}", *value, kMaxBoxCoordinate);
  }
  return *value;
}

BoxCorners parse_corners(std::span<const std::string> words) {
  BoxCorners corners{};
  for (std::size_t i = 0; i < corners.size(); ++i) {
    corners[i] = parse_coordinate(words[i]);
  }
  return corners;
}

BoxFile read_box_text(const Path& path, const std::vector<std::string>& yolo_names) {
  BoxFile file;
  bool format_known = false;
  std::int64_t number = 0;
  for (const std::string& line : read_lines(path)) {
    ++number;
    const BoxWords words = split_words(line);
    if (words.empty() || is_dota_header(words)) {
      continue;
    }
    if (!std::exchange(format_known, true)) {
      file.relative = is_yolo_line(words, !yolo_names.empty());
    }
    try {
      file.boxes.push_back(file.relative ? parse_yolo_line(words, yolo_names)
                                         : parse_dota_line(words));
      file.boxes.back().line = number;
    } catch (const InputError& fault) {
      file.faults.push_back(fmt::format("{}:{}: {}", path.string(), number, fault.what()));
    }
  }
  if (!file.relative &&
      2 * std::ranges::count_if(file.boxes, starts_with_its_class) > std::ssize(file.boxes)) {
    file.faults.push_back(fmt::format(
        "{}:{}: the class comes first and the corners are pixels, expected the class after them "
        "(DOTA), or shares of the image's size (YOLO-OBB)",
        path.string(), std::ranges::find_if(file.boxes, starts_with_its_class)->line));
    file.boxes.clear();
  }
  return file;
}

}  // namespace fovea
