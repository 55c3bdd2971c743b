#include <algorithm>
#include <cmath>
#include <numbers>
#include <pugixml.hpp>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/io/table/text_file.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

/// Turns byte offsets into line numbers.
class XmlLines {
 public:
  explicit XmlLines(const std::string& text) {
    for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos; ++at) {
      ends_.push_back(static_cast<std::ptrdiff_t>(at));
    }
  }
  std::int64_t at(std::ptrdiff_t offset) const {
    return std::ranges::lower_bound(ends_, offset) - ends_.begin() + 1;
  }

 private:
  std::vector<std::ptrdiff_t> ends_;
};

/// All of an element's text, also where comments or CDATA sections break it up.
std::string xml_text(const pugi::xml_node& element) {
  std::string text;
  for (const pugi::xml_node& part : element.children()) {
    text += part.value();
  }
  return trim_blanks(text);
}

std::string_view xml_local_name(const pugi::xml_node& element) {
  const std::string_view name = element.name();
  return name.substr(name.find(':') + 1);
}

pugi::xml_node xml_child(const pugi::xml_node& parent, std::string_view name) {
  return parent.find_child(
      [&](const pugi::xml_node& node) { return xml_local_name(node) == name; });
}

double xml_number(const pugi::xml_node& parent, const std::string& name) {
  const pugi::xml_node element = xml_child(parent, name);
  if (!element) {
    throw InputError("<{}> has no <{}>", parent.name(), name);
  }
  try {
    return parse_coordinate(xml_text(element));
  } catch (const InputError& fault) {
    throw InputError("in <{}>, {}", name, fault.what());
  }
}

int xml_difficult_flag(const pugi::xml_node& object) {
  const std::string text = lowercase(xml_text(xml_child(object, "difficult")));
  const double flag = parse_real(text).value_or(-1);
  if (flag == 0 || flag == 1 || flag == 2) {
    return static_cast<int>(flag);
  }
  if (!text.empty() && text != "false" && text != "true") {
    throw InputError("<difficult> is '{}', expected 0 or 1", text);
  }
  return text == "true" ? 1 : 0;
}

std::int64_t xml_size(const pugi::xml_node& parent, const char* name) {
  const double size = parse_real(xml_text(xml_child(parent, name))).value_or(0);
  return size > 0 && size <= kMaxBoxCoordinate ? std::llround(size) : 0;
}

/// From the elements `prefix` + cx, cy, w and h. The angle is in radians, clockwise on the screen.
BoxCorners turned_rectangle(const pugi::xml_node& shape, const std::string& prefix,
                            const std::string& angle_name) {
  const double x = xml_number(shape, prefix + "cx");
  const double y = xml_number(shape, prefix + "cy");
  const double width = xml_number(shape, prefix + "w");
  const double height = xml_number(shape, prefix + "h");
  const double angle = xml_number(shape, angle_name);
  if (std::abs(angle) > 2 * std::numbers::pi + 1e-3) {
    throw InputError("<{}> is {}, expected radians; the angles seem to be in degrees", angle_name,
                     angle);
  }
  return rectangle_corners(x, y, width, height, angle);
}

BoxLabel hrsc_box(const pugi::xml_node& object) {
  return {.corners = turned_rectangle(object, "mbox_", "mbox_ang"), .name = "ship"};
}

BoxCorners named_corners(const pugi::xml_node& shape, const std::array<const char*, 8>& names) {
  BoxCorners corners{};
  std::ranges::transform(names, corners.begin(),
                         [&](const char* name) { return xml_number(shape, name); });
  return corners;
}

/// Corners go before an angle, as tools disagree about its unit and direction.
BoxCorners voc_corners(const pugi::xml_node& object) {
  if (const pugi::xml_node shape = xml_child(object, "rotated_bndbox")) {
    return named_corners(shape, {"x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"});
  }
  if (const pugi::xml_node shape = xml_child(object, "robndbox")) {
    // DIOR-R gives roLabelImg's element corners.
    return xml_child(shape, "x_left_top")
               ? named_corners(
                     shape, {"x_left_top", "y_left_top", "x_right_top", "y_right_top",
                             "x_right_bottom", "y_right_bottom", "x_left_bottom", "y_left_bottom"})
               : turned_rectangle(shape, "", "angle");
  }
  const pugi::xml_node upright = xml_child(object, "bndbox");
  if (!upright) {
    throw InputError("<object> has no <bndbox>, <rotated_bndbox> or <robndbox>");
  }
  return named_corners(upright, {"xmin", "ymin", "xmax", "ymin", "xmax", "ymax", "xmin", "ymax"});
}

BoxLabel voc_box(const pugi::xml_node& object) {
  BoxLabel box{.corners = voc_corners(object), .name = xml_text(xml_child(object, "name"))};
  if (box.name.empty()) {
    throw InputError("<object> has no <name>");
  }
  return box;
}

/// Empty for UTF-8, which labelling tools declare whatever they write, and for an unknown name.
std::string declared_xml_encoding(std::string_view bytes) {
  const std::string_view first_tag = bytes.substr(0, bytes.find('>') + 1);
  pugi::xml_document prolog;
  prolog.load_buffer(first_tag.data(), first_tag.size(),
                     pugi::parse_declaration | pugi::parse_fragment, pugi::encoding_utf8);
  const std::string name = lowercase(prolog.child("xml").attribute("encoding").value());
  return name.starts_with("utf") || !is_known_encoding(name) ? "" : name;
}

}  // namespace

BoxFile read_box_xml(const Path& path) {
  const std::string bytes = read_text_bytes(path);
  const std::string text = decode_text(bytes, path.string(), declared_xml_encoding(bytes));
  if (trim(text).empty()) {
    return {};
  }
  const XmlLines lines(text);
  BoxFile file;
  const auto add_fault = [&](std::ptrdiff_t offset, const std::string& cause) {
    file.faults.push_back(fmt::format("{}:{}: {}", path.string(), lines.at(offset), cause));
  };

  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    add_fault(parsed.offset, fmt::format("not valid XML: {}", lowercase(parsed.description())));
    return file;
  }
  const pugi::xml_node root = document.document_element();
  const bool is_hrsc = xml_local_name(root) == "HRSC_Image";
  if (!is_hrsc && xml_local_name(root) != "annotation") {
    add_fault(root.offset_debug(),
              fmt::format("found <{}>, expected <HRSC_Image> or <annotation>", root.name()));
    return file;
  }

  const pugi::xml_node size = is_hrsc ? root : xml_child(root, "size");
  file.width = xml_size(size, is_hrsc ? "Img_SizeWidth" : "width");
  file.height = xml_size(size, is_hrsc ? "Img_SizeHeight" : "height");
  for (const pugi::xml_node& object : is_hrsc ? xml_child(root, "HRSC_Objects") : root) {
    if (xml_local_name(object) != (is_hrsc ? "HRSC_Object" : "object")) {
      continue;
    }
    try {
      BoxLabel box = is_hrsc ? hrsc_box(object) : voc_box(object);
      box.flag = xml_difficult_flag(object);
      box.line = lines.at(object.offset_debug());
      file.boxes.push_back(box);
    } catch (const InputError& fault) {
      add_fault(object.offset_debug(), fault.what());
    }
  }
  return file;
}

}  // namespace fovea
