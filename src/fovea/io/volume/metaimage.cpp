#include <fmt/ranges.h>
#include <metaImage.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/volume/text_header.h"
#include "fovea/io/volume/volume_header.h"

namespace fovea {
namespace {

struct MetaType {
  std::string_view name;
  at::ScalarType type;
};

constexpr std::array<MetaType, 12> kMetaTypes{{{"MET_CHAR", at::kChar},
                                               {"MET_UCHAR", at::kByte},
                                               {"MET_SHORT", at::kShort},
                                               {"MET_USHORT", at::kUInt16},
                                               {"MET_INT", at::kInt},
                                               {"MET_UINT", at::kUInt32},
                                               {"MET_LONG", at::kInt},
                                               {"MET_ULONG", at::kUInt32},
                                               {"MET_LONG_LONG", at::kLong},
                                               {"MET_ULONG_LONG", at::kUInt64},
                                               {"MET_FLOAT", at::kFloat},
                                               {"MET_DOUBLE", at::kDouble}}};

/// A field of numbers: NDims to this power of them.
struct MetaNumbers {
  const char* key;
  int power;
};

constexpr std::array<MetaNumbers, 13> kMetaNumbers{{{"DimSize", 1},
                                                    {"Offset", 1},
                                                    {"Position", 1},
                                                    {"Origin", 1},
                                                    {"ElementSpacing", 1},
                                                    {"ElementSize", 1},
                                                    {"TransformMatrix", 2},
                                                    {"Rotation", 2},
                                                    {"Orientation", 2},
                                                    {"HeaderSize", 0},
                                                    {"ElementNumberOfChannels", 0},
                                                    {"ElementToIntensityFunctionSlope", 0},
                                                    {"ElementToIntensityFunctionOffset", 0}}};

constexpr std::array kMetaSwitches{"BinaryData", "CompressedData", "BinaryDataByteOrderMSB",
                                   "ElementByteOrderMSB"};

using MetaFields = std::map<std::string, std::string>;

/// Sets the header's source too.
MetaFields gather_meta_fields(const Path& path, VolumeHeader& header) {
  HeaderLines lines(path);
  MetaFields fields;
  while (const std::optional<std::string> line = lines.next()) {
    const std::size_t sign = line->find('=');
    const std::string key = trim(line->substr(0, sign));
    const std::string value = sign == std::string::npos ? "" : trim(line->substr(sign + 1));
    if (key != "ElementDataFile") {
      fields[key] = value;
      continue;
    }
    if (lowercase(value) == "local") {
      header.files = {path};
      header.start.file_bytes = lines.bytes_read();
    } else {
      header.files = named_voxel_files(path, value, lines);
    }
    return fields;
  }
  throw InputError("truncated: the header ends before its ElementDataFile");
}

const std::string& required_meta_field(const MetaFields& fields, const std::string& key) {
  if (!fields.contains(key)) {
    throw InputError("damaged: the header has no {}", key);
  }
  return fields.at(key);
}

/// The library reports faults only on the terminal, so it is given none.
std::string checked_meta_text(const MetaFields& fields) {
  const std::int64_t axes = parse_integer(required_meta_field(fields, "NDims")).value_or(0);
  if (axes < 2 || axes > 4) {
    throw InputError("unsupported: its NDims is '{}'; expected 2, 3 or 4", fields.at("NDims"));
  }
  required_meta_field(fields, "DimSize");
  std::string text = fmt::format("NDims = {}\n", axes);
  for (const auto& [key, power] : kMetaNumbers) {
    if (!fields.contains(key)) {
      continue;
    }
    std::vector<double> numbers;
    for (const std::string& word : header_words(fields.at(key))) {
      numbers.push_back(parse_real(word).value_or(NAN));
    }
    const auto count = static_cast<std::size_t>(std::pow(axes, power));
    const auto is_usable = [](double number) { return std::abs(number) < INT32_MAX; };
    if (numbers.size() != count || !std::ranges::all_of(numbers, is_usable)) {
      throw InputError("damaged: the header's {} is '{}'; expected {} numbers below {}", key,
                       fields.at(key), count, INT32_MAX);
    }
    text += fmt::format("{} = {}\n", key, fmt::join(numbers, " "));
  }
  for (const char* key : kMetaSwitches) {
    if (fields.contains(key)) {
      const bool is_on = fields.at(key).find_first_of("Tt1") == 0;
      text += fmt::format("{} = {}\n", key, is_on ? "True" : "False");
    }
  }
  return text + "ElementType = MET_UCHAR\nElementDataFile = LOCAL\n";
}

at::ScalarType meta_voxel_type(const MetaFields& fields) {
  const std::string& name = required_meta_field(fields, "ElementType");
  const auto* found = std::ranges::find_if(kMetaTypes, [&](const MetaType& one) {
    return name == one.name || name == std::string(one.name) + "_ARRAY";
  });
  if (found == kMetaTypes.end()) {
    throw InputError("unsupported: its ElementType is '{}'; expected a type of number", name);
  }
  return found->type;
}

/// ITK takes a MetaImage's space for left, posterior, superior.
Geometry meta_geometry(const MetaImage& meta) {
  const int axes = std::min(meta.NDims(), 3);
  const bool has_directions =
      std::any_of(meta.TransformMatrix(), meta.TransformMatrix() + (meta.NDims() * meta.NDims()),
                  [](double part) { return part != 0; });
  Geometry geometry{.is_anatomical = axes == 3};
  for (int axis = 0; axis < axes; ++axis) {
    for (int part = 0; part < axes; ++part) {
      const double direction = has_directions ? meta.TransformMatrix(axis, part) : axis == part;
      geometry.steps[axis][part] = direction * meta.ElementSpacing(axis);
    }
    geometry.origin[axis] = meta.Offset(axis);
  }
  return scaled_geometry(geometry, {-1, -1, 1});
}

}  // namespace

VolumeHeader read_metaimage_header(const Path& path) {
  VolumeHeader header;
  const MetaFields fields = gather_meta_fields(path, header);
  header.type = meta_voxel_type(fields);
  std::stringbuf text(checked_meta_text(fields));
  std::ifstream stream;
  stream.std::istream::rdbuf(&text);
  MetaImage meta;
  if (!meta.ReadStream(0, &stream, false)) {
    throw InputError("damaged: the header is incomplete or contradicts itself");
  }
  header.shape = {.frames = meta.NDims() > 2 ? meta.DimSize(2) : 1,
                  .height = meta.DimSize(1),
                  .width = meta.DimSize(0),
                  .channels = 1};
  add_channel_axis(header, meta.ElementNumberOfChannels(), 0);
  add_channel_axis(header, meta.NDims() > 3 ? meta.DimSize(3) : 1, 3);
  header.big_endian = meta.BinaryDataByteOrderMSB();
  header.slope = meta.ElementToIntensityFunctionSlope();
  header.intercept = meta.ElementToIntensityFunctionOffset();
  header.start.coding = meta.CompressedData() ? VoxelCoding::deflated
                        : meta.BinaryData()   ? VoxelCoding::raw
                                              : VoxelCoding::text;
  if (meta.HeaderSize() > 0) {
    header.start.file_bytes = meta.HeaderSize();
  } else {
    header.start.bytes = meta.HeaderSize();
  }
  header.described.place.geometry = completed_geometry(meta_geometry(meta), header.shape.frames);
  return header;
}

std::string metaimage_header_bytes(const VolumeHeader& header) {
  const StoredShape& shape = header.shape;
  const Geometry geometry =
      scaled_geometry(header.described.place.geometry.value_or(Geometry()), {-1, -1, 1});
  const Vector3 spacing = geometry.spacing();
  const bool has_channels = shape.channels > 1;
  const auto with_fourth = [&](const auto& three, std::int64_t fourth) {
    return fmt::format("{}{}", fmt::join(three, " "),
                       has_channels ? fmt::format(" {}", fourth) : "");
  };
  std::vector<std::string> directions;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Vector3 direction = geometry.steps[axis];
    std::ranges::for_each(direction, [&](double& part) { part /= spacing[axis]; });
    directions.push_back(with_fourth(direction, 0));
  }
  return fmt::format(
      "ObjectType = Image\nNDims = {}\nBinaryData = True\nBinaryDataByteOrderMSB = False\n"
      "TransformMatrix = {}{}\nOffset = {}\nElementSpacing = {}\nDimSize = {}\nElementType = {}\n"
      "ElementDataFile = {}\n",
      has_channels ? 4 : 3, join(directions, " "), has_channels ? " 0 0 0 1" : "",
      with_fourth(geometry.origin, 0), with_fourth(spacing, 1),
      with_fourth(std::array{shape.width, shape.height, shape.frames}, shape.channels),
      std::ranges::find(kMetaTypes, header.type, &MetaType::type)->name,
      header.files.empty() ? "LOCAL" : header.files[0].string());
}

}  // namespace fovea
