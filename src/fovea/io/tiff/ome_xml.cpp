#include "fovea/io/tiff/ome_xml.h"

#include <algorithm>
#include <pugixml.hpp>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

/// With or without a namespace prefix.
std::vector<pugi::xml_node> ome_children(const pugi::xml_node& parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& child : parent.children()) {
    const std::string_view full = child.name();
    if (full.substr(full.find(':') + 1) == name) {
      found.push_back(child);
    }
  }
  return found;
}

/// `least` if the element does not say.
std::int64_t ome_number(const pugi::xml_node& element, const char* name, std::int64_t least) {
  const pugi::xml_attribute attribute = element.attribute(name);
  const std::optional<std::int64_t> value =
      attribute.empty() ? least : parse_integer(trim(attribute.value()));
  if (!value || *value < least) {
    throw InputError("its OME description has no valid {}; expected a whole number from {}", name,
                     least);
  }
  return *value;
}

std::optional<Vector3> ome_spacing(const pugi::xml_node& pixels) {
  const auto unit = [&](const std::string& name) {
    return millimetres_per(pixels.attribute((name + "Unit").c_str()).as_string("um")).value_or(0);
  };
  const auto size = [&](const std::string& name) {
    return parse_real(trim(pixels.attribute(name.c_str()).value())).value_or(0) * unit(name);
  };
  const double width = size("PhysicalSizeX");
  const double height = size("PhysicalSizeY");
  const double depth = size("PhysicalSizeZ");
  if (width > 0) {
    return Vector3{width, height > 0 ? height : width, depth > 0 ? depth : unit("PhysicalSizeX")};
  }
  return std::nullopt;
}

OmeRun read_ome_run(const pugi::xml_node& data) {
  OmeRun run{.first_page = ome_number(data, "IFD", 0),
             .pages = std::max(ome_number(data, "PlaneCount", 0), ome_number(data, "NumPlanes", 0)),
             .time = ome_number(data, "FirstT", 0),
             .slice = ome_number(data, "FirstZ", 0),
             .channel = ome_number(data, "FirstC", 0)};
  if (run.pages == 0 && !data.attribute("IFD").empty()) {
    run.pages = 1;
  }
  for (const pugi::xml_node& uuid : ome_children(data, "UUID")) {
    run.file = uuid.attribute("FileName").value();
    run.uuid = trim(uuid.child_value());
  }
  return run;
}

OmeImage read_ome_pixels(const pugi::xml_node& pixels) {
  const std::string_view order = pixels.attribute("DimensionOrder").as_string("XYZCT");
  if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT"))) {
    throw InputError("its OME description has no valid DimensionOrder; expected one like XYZCT");
  }
  OmeImage image{.height = ome_number(pixels, "SizeY", 1),
                 .width = ome_number(pixels, "SizeX", 1),
                 .spacing = ome_spacing(pixels)};
  for (const char name : order.substr(2)) {
    image.axes.insert(image.axes.begin(),
                      {name, ome_number(pixels, (std::string("Size") + name).c_str(), 1)});
  }
  for (const pugi::xml_node& data : ome_children(pixels, "TiffData")) {
    image.runs.push_back(read_ome_run(data));
  }
  if (image.runs.empty()) {
    image.runs.emplace_back();
  }
  return image;
}

}  // namespace

bool is_ome_description(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return text.find('<') == text.find_first_not_of(" \t\r\n\xef\xbb\xbf") &&
         (has("<OME ") || has("<OME>") || has("<OME\n") || has(":OME "));
}

OmeDocument read_ome_xml(std::string_view text) {
  pugi::xml_document xml;
  const pugi::xml_parse_result parsed =
      xml.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    throw InputError("damaged OME description: {} at byte {}", lowercase(parsed.description()),
                     parsed.offset);
  }
  const pugi::xml_node root = xml.document_element();
  OmeDocument document{.uuid = root.attribute("UUID").value()};
  for (const pugi::xml_node& part : ome_children(root, "BinaryOnly")) {
    document.metadata_file = part.attribute("MetadataFile").value();
  }
  for (const pugi::xml_node& image : ome_children(root, "Image")) {
    for (const pugi::xml_node& pixels : ome_children(image, "Pixels")) {
      document.images.push_back(read_ome_pixels(pixels));
    }
  }
  return document;
}

}  // namespace fovea
