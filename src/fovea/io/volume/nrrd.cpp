#include <NrrdIO.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <mutex>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/image/length_units.h"
#include "fovea/io/volume/text_header.h"
#include "fovea/io/volume/volume_header.h"

namespace fovea {
namespace {

/// In the order of the library's types, from nrrdTypeChar.
constexpr std::array kNrrdTypes{at::kChar,   at::kByte, at::kShort,  at::kUInt16, at::kInt,
                                at::kUInt32, at::kLong, at::kUInt64, at::kFloat,  at::kDouble};

/// The fields that say what the voxels are and where they lie. The library opens no file for them.
bool describes_voxels(int field) {
  static const std::set<int> fields = {
      nrrdField_type,        nrrdField_dimension,       nrrdField_sizes,
      nrrdField_space,       nrrdField_space_dimension, nrrdField_space_directions,
      nrrdField_space_units, nrrdField_space_origin,    nrrdField_spacings,
      nrrdField_units,       nrrdField_kinds,           nrrdField_endian,
      nrrdField_line_skip,   nrrdField_byte_skip};
  return fields.contains(field);
}

VoxelCoding nrrd_coding(const std::string& name) {
  switch (airEnumVal(nrrdEncodingType, name.c_str())) {
    case nrrdEncodingTypeRaw:
      return VoxelCoding::raw;
    case nrrdEncodingTypeGzip:
      return VoxelCoding::deflated;
    case nrrdEncodingTypeAscii:
      return VoxelCoding::text;
    default:
      throw InputError("unsupported: its voxels are encoded as '{}'; save it with gzip or raw",
                       name);
  }
}

/// Sets the header's source, and gives the text for the library.
std::string gather_nrrd_fields(const Path& path, VolumeHeader& header) {
  HeaderLines lines(path);
  lines.next();
  std::string text = "NRRD0005\n";
  for (std::optional<std::string> line; (line = lines.next()) && !line->empty();) {
    const std::size_t colon = line->find(':');
    if (line->starts_with('#') || line->find(":=") == colon) {
      continue;
    }
    const std::string name = line->substr(0, std::min(colon, kMaxVolumeFieldBytes));
    const std::string value = trim(line->substr(colon + 1));
    const int field = airEnumVal(nrrdField, name.c_str());
    if (field == nrrdField_data_file) {
      header.files = named_voxel_files(path, value, lines);
    } else if (field == nrrdField_encoding) {
      header.start.coding = nrrd_coding(value);
      text += header.start.coding == VoxelCoding::text ? "encoding: ascii\n" : "encoding: raw\n";
    } else if (field == nrrdField_unknown || describes_voxels(field)) {
      if (line->size() > kMaxVolumeFieldBytes || line->find('\0') != std::string::npos) {
        throw InputError("damaged: a line of the header is no field of NRRD");
      }
      text += fmt::format("{}: {}\n", name, value);
    }
  }
  if (header.files.empty()) {
    header.files = {path};
    header.start.file_bytes = lines.bytes_read();
  }
  return text;
}

/// The library's trace ends with the cause, after the name of a function.
std::string nrrd_failure() {
  const std::unique_ptr<char, void (*)(void*)> trace(biffGetDone(NRRD), std::free);
  const std::string last = split(trim(trace.get()), '\n').back();
  return last.substr(std::min(last.find(": ") + 2, last.size()));
}

double millimetres_in(const char* unit) {
  return millimetres_per(unit == nullptr ? "" : unit).value_or(1);
}

bool is_axis_of_space(const Nrrd& nrrd, const NrrdAxisInfo& axis) {
  if (axis.kind != nrrdKindUnknown && axis.kind != nrrdKindDomain && axis.kind != nrrdKindSpace) {
    return false;
  }
  const auto has_direction = [](const NrrdAxisInfo& one) {
    return std::isfinite(one.spaceDirection[0]);
  };
  const auto has_spacing = [](const NrrdAxisInfo& one) { return std::isfinite(one.spacing); };
  const std::span axes(nrrd.axis, nrrd.dim);
  if (std::ranges::any_of(axes, has_direction)) {
    return has_direction(axis);
  }
  return nrrd.dim <= 3 || has_spacing(axis) || std::ranges::none_of(axes, has_spacing);
}

/// Gives the axes of space, from the fastest.
std::vector<const NrrdAxisInfo*> set_nrrd_axes(const Nrrd& nrrd, VolumeHeader& header) {
  std::vector<const NrrdAxisInfo*> space;
  const std::array sizes{&header.shape.width, &header.shape.height, &header.shape.frames};
  for (const NrrdAxisInfo& axis : std::span(nrrd.axis, nrrd.dim)) {
    const auto size = static_cast<std::int64_t>(std::min<std::size_t>(axis.size, INT64_MAX));
    if (space.size() < 3 && is_axis_of_space(nrrd, axis)) {
      *sizes.at(space.size()) = size;
      space.push_back(&axis);
    } else if (size > 1) {
      add_channel_axis(header, size, static_cast<int>(space.size()));
      header.has_alpha = axis.kind == nrrdKindRGBAColor;
      header.described.channels_are_time = axis.kind == nrrdKindTime;
    }
  }
  return space;
}

std::optional<Geometry> nrrd_geometry(const Nrrd& nrrd,
                                      const std::vector<const NrrdAxisInfo*>& axes) {
  Geometry geometry;
  if (axes.empty() || !std::isfinite(axes[0]->spaceDirection[0])) {
    bool has_spacing = false;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      if (std::isfinite(axes[axis]->spacing)) {
        geometry.steps[axis][axis] = axes[axis]->spacing * millimetres_in(axes[axis]->units);
        has_spacing = true;
      }
    }
    return has_spacing ? std::optional(geometry) : std::nullopt;
  }
  Vector3 factors{1, 1, 1};
  geometry.steps[2] = {};
  for (std::size_t part = 0; part < std::min(nrrd.spaceDim, 3U); ++part) {
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      geometry.steps[axis][part] = axes[axis]->spaceDirection[part];
    }
    geometry.origin[part] = std::isfinite(nrrd.spaceOrigin[part]) ? nrrd.spaceOrigin[part] : 0;
    factors[part] = millimetres_in(nrrd.spaceUnits[part]);
  }
  geometry.is_anatomical = nrrd.space >= nrrdSpaceRightAnteriorSuperior &&
                           nrrd.space <= nrrdSpaceLeftPosteriorSuperiorTime;
  if (geometry.is_anatomical) {
    const std::string space = airEnumStr(nrrdSpace, nrrd.space);
    factors[0] *= space.starts_with("left") ? -1 : 1;
    factors[1] *= space.find("posterior") != std::string::npos ? -1 : 1;
  }
  return scaled_geometry(geometry, factors);
}

}  // namespace

VolumeHeader read_nrrd_header(const Path& path) {
  VolumeHeader header;
  const std::string text = gather_nrrd_fields(path, header);
  const std::unique_ptr<Nrrd, Nrrd* (*)(Nrrd*)> nrrd(nrrdNew(), nrrdNuke);
  const std::unique_ptr<NrrdIoState, NrrdIoState* (*)(NrrdIoState*)> state(nrrdIoStateNew(),
                                                                           nrrdIoStateNix);
  state->skipData = AIR_TRUE;
  {
    // The library keeps its errors in one global list.
    static std::mutex turn;
    const std::lock_guard lock(turn);
    if (nrrdStringRead(nrrd.get(), text.c_str(), state.get()) != 0) {
      throw InputError("damaged: the header is incomplete or contradicts itself ({})",
                       nrrd_failure());
    }
  }
  if (nrrd->type == nrrdTypeBlock) {
    throw InputError("unsupported: its voxels are blocks of bytes, and no numbers");
  }
  header.type = kNrrdTypes.at(nrrd->type - nrrdTypeChar);
  header.big_endian = state->endian == airEndianBig;
  header.start.lines = state->lineSkip;
  header.start.bytes = state->byteSkip;
  if (const std::optional<Geometry> geometry = nrrd_geometry(*nrrd, set_nrrd_axes(*nrrd, header))) {
    header.described.place.geometry = completed_geometry(*geometry, header.shape.frames);
  }
  return header;
}

std::string nrrd_header_bytes(const VolumeHeader& header) {
  const StoredShape& shape = header.shape;
  const bool has_channels = shape.channels > 1;
  const auto type = std::ranges::find(kNrrdTypes, header.type) - kNrrdTypes.begin() + nrrdTypeChar;
  std::string text = fmt::format(
      "NRRD0004\ntype: {}\ndimension: {}\nsizes: {} {} {}{}\nkinds: domain domain domain{}\n"
      "endian: little\nencoding: {}\n",
      airEnumStr(nrrdType, static_cast<int>(type)), has_channels ? 4 : 3, shape.width, shape.height,
      shape.frames, has_channels ? fmt::format(" {}", shape.channels) : "",
      !has_channels                        ? ""
      : header.described.channels_are_time ? " time"
                                           : " list",
      header.start.coding == VoxelCoding::deflated ? "gzip" : "raw");
  if (const std::optional<Geometry>& geometry = header.described.place.geometry) {
    const auto spelt = [&](const Vector3& vector) {
      return fmt::format(
          "({})", fmt::join(geometry->is_anatomical ? between_lps_and_ras(vector) : vector, ","));
    };
    text += fmt::format(
        "{}\nspace directions: {} {} {}{}\nspace origin: {}\n",
        geometry->is_anatomical ? "space: left-posterior-superior" : "space dimension: 3",
        spelt(geometry->steps[0]), spelt(geometry->steps[1]), spelt(geometry->steps[2]),
        has_channels ? " none" : "", spelt(geometry->origin));
  }
  return text + (header.files.empty() ? "" : "data file: " + header.files[0].string()) + "\n";
}

}  // namespace fovea
