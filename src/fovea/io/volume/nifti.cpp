#include <nifti1_io.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/io/volume/volume_header.h"
#include "fovea/io/volume/voxel_stream.h"

namespace fovea {
namespace {

struct NiftiType {
  short code;
  at::ScalarType type;
  int colours = 1;
};

constexpr std::array<NiftiType, 12> kNiftiTypes{{{DT_UINT8, at::kByte},
                                                 {DT_INT8, at::kChar},
                                                 {DT_UINT16, at::kUInt16},
                                                 {DT_INT16, at::kShort},
                                                 {DT_UINT32, at::kUInt32},
                                                 {DT_INT32, at::kInt},
                                                 {DT_UINT64, at::kUInt64},
                                                 {DT_INT64, at::kLong},
                                                 {DT_FLOAT32, at::kFloat},
                                                 {DT_FLOAT64, at::kDouble},
                                                 {DT_RGB24, at::kByte, 3},
                                                 {DT_RGBA32, at::kByte, 4}}};

/// The fields that both versions have, at the width of the second.
struct NiftiFields {
  bool big_endian = false;
  bool is_detached = false;
  std::int16_t type = 0;
  std::array<std::int64_t, 8> sizes{};
  /// The first is the qform's handedness.
  std::array<double, 4> spacing{};
  double offset = 0;
  std::array<double, 2> slope_and_intercept{};
  std::array<std::int32_t, 2> qform_and_sform_codes{};
  /// b, c, d and the origin.
  std::array<double, 6> quaternion{};
  std::array<double, 12> sform_rows{};
  std::int32_t units = 0;
};

NiftiFields nifti_1_fields(std::string_view bytes) {
  nifti_1_header own{};
  bytes.copy(reinterpret_cast<char*>(&own), sizeof own);
  const bool big_endian = own.sizeof_hdr != kNifti1Bytes;
  if (big_endian) {
    swap_nifti_header(&own, 1);
  }
  NiftiFields fields{.big_endian = big_endian,
                     .is_detached = own.magic[1] == 'i',
                     .type = own.datatype,
                     .offset = own.vox_offset,
                     .slope_and_intercept = {own.scl_slope, own.scl_inter},
                     .qform_and_sform_codes = {own.qform_code, own.sform_code},
                     .quaternion = {own.quatern_b, own.quatern_c, own.quatern_d, own.qoffset_x,
                                    own.qoffset_y, own.qoffset_z},
                     .units = static_cast<unsigned char>(own.xyzt_units)};
  std::copy_n(own.dim, 8, fields.sizes.begin());
  std::copy_n(own.pixdim, 4, fields.spacing.begin());
  std::copy_n(own.srow_x, 4, fields.sform_rows.begin());
  std::copy_n(own.srow_y, 4, fields.sform_rows.begin() + 4);
  std::copy_n(own.srow_z, 4, fields.sform_rows.begin() + 8);
  return fields;
}

/// ITK knows only the first version. These are the offsets of nifti2.h.
NiftiFields nifti_2_fields(std::string_view bytes) {
  NiftiFields fields{.big_endian = number_at(bytes, 0, 4, true) == kNifti2Bytes,
                     .is_detached = bytes[5] == 'i'};
  const auto take = [&]<typename Value>(std::size_t at, Value* first, std::size_t count = 1) {
    std::memcpy(first, bytes.data() + at, count * sizeof(Value));
    if (fields.big_endian) {
      nifti_swap_Nbytes(count, sizeof(Value), first);
    }
  };
  std::int64_t offset = 0;
  take(12, &fields.type);
  take(16, fields.sizes.data(), 8);
  take(104, fields.spacing.data(), 4);
  take(168, &offset);
  take(176, fields.slope_and_intercept.data(), 2);
  take(344, fields.qform_and_sform_codes.data(), 2);
  take(352, fields.quaternion.data(), 6);
  take(400, fields.sform_rows.data(), 12);
  take(500, &fields.units);
  fields.offset = static_cast<double>(offset);
  return fields;
}

Geometry geometry_of_rows(const auto& at) {
  Geometry geometry{.is_anatomical = true};
  for (std::size_t row = 0; row < 3; ++row) {
    for (std::size_t column = 0; column < 3; ++column) {
      geometry.steps[column][row] = at(row, column);
    }
    geometry.origin[row] = at(row, 3);
  }
  return geometry;
}

double handedness(const Geometry& geometry) {
  return dot(geometry.steps[0], cross(geometry.steps[1], geometry.steps[2]));
}

/// As nibabel: the sform, else the qform, else Analyze's convention about the centre.
void set_nifti_geometry(const NiftiFields& fields, VolumeHeader& header) {
  Vector3 spacing{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    spacing[axis] = fields.spacing[axis + 1] == 0 ? 1 : std::abs(fields.spacing[axis + 1]);
  }
  const auto& [b, c, d, x, y, z] = fields.quaternion;
  const mat44 turned = nifti_quatern_to_mat44(b, c, d, x, y, z, spacing[0], spacing[1], spacing[2],
                                              fields.spacing[0]);
  const auto [qform_code, sform_code] = fields.qform_and_sform_codes;
  const Geometry qform =
      geometry_of_rows([&](std::size_t row, std::size_t column) { return turned.m[row][column]; });
  Geometry geometry = qform;
  if (sform_code > 0) {
    geometry = geometry_of_rows(
        [&](std::size_t row, std::size_t column) { return fields.sform_rows[(4 * row) + column]; });
    if (qform_code > 0 && handedness(qform) * handedness(geometry) < 0) {
      header.described.passed_over.emplace_back(
          "a qform that mirrors its sform, so check left and right");
    }
  } else if (qform_code <= 0) {
    const auto to_centre = [](std::int64_t size) { return (1 - static_cast<double>(size)) / 2; };
    geometry = geometry_of_spacing({-spacing[0], spacing[1], spacing[2]});
    geometry.origin =
        geometry.point_at({to_centre(header.shape.width), to_centre(header.shape.height),
                           to_centre(header.shape.frames)});
  }
  const int unit = XYZT_TO_SPACE(fields.units);
  const double to_mm = unit == NIFTI_UNITS_METER ? 1e3 : unit == NIFTI_UNITS_MICRON ? 1e-3 : 1;
  header.described.place.geometry =
      completed_geometry(scaled_geometry(geometry, {to_mm, to_mm, to_mm}), header.shape.frames);
}

void set_nifti_axes(const NiftiFields& fields, VolumeHeader& header) {
  const auto* type = std::ranges::find(kNiftiTypes, fields.type, &NiftiType::code);
  if (type == kNiftiTypes.end()) {
    throw nifti_datatype_is_valid(fields.type, 1) != 0
        ? InputError("unsupported: its voxels are {}; save them as real numbers",
                     nifti_datatype_string(fields.type))
        : InputError("damaged: the header's data type, {}, is none of NIfTI's", fields.type);
  }
  const std::int64_t axes = fields.sizes[0];
  if (axes < 1 || axes > 7) {
    throw InputError("damaged: the header declares {} axes; expected 1 to 7", axes);
  }
  const auto size = [&](std::int64_t axis) { return axis <= axes ? fields.sizes[axis] : 1; };
  header.type = type->type;
  header.shape = {.frames = size(3), .height = size(2), .width = size(1), .channels = 1};
  header.has_alpha = type->colours == 4;
  add_channel_axis(header, type->colours, 0);
  for (std::int64_t axis = 4; axis <= axes; ++axis) {
    add_channel_axis(header, size(axis), 3);
  }
  header.described.channels_are_time = size(4) > 1 && XYZT_TO_TIME(fields.units) != 0 &&
                                       XYZT_TO_TIME(fields.units) <= NIFTI_UNITS_USEC;
}

void set_nifti_source(const Path& path, const NiftiFields& fields, std::size_t header_bytes,
                      VolumeHeader& header) {
  Path file = path;
  if (fields.is_detached) {
    const bool is_packed = path.extension() == ".gz";
    file = Path(path).replace_extension(is_packed ? "" : path.extension());
    file.replace_extension(is_packed ? ".img.gz" : ".img");
  }
  header.files = {voxel_file(file)};
  const bool is_deflated =
      fields.is_detached ? file.extension() == ".gz" : read_file_start(file, 2) == "\x1f\x8b";
  constexpr double kFarthestOffset = 1e15;
  if (!(fields.offset >= 0 && fields.offset < kFarthestOffset)) {
    throw InputError("damaged: the header says that the voxels start at byte {}", fields.offset);
  }
  // Some writers leave the offset at 0. The voxels then follow the header and its four flag bytes.
  const std::int64_t least = fields.is_detached ? 0 : static_cast<std::int64_t>(header_bytes) + 4;
  header.start = {.coding = is_deflated ? VoxelCoding::deflated : VoxelCoding::raw,
                  .bytes = std::max(static_cast<std::int64_t>(fields.offset), least)};
}

/// A qform holds no shear.
bool has_right_angles(const Geometry& geometry) {
  const Vector3 spacing = geometry.spacing();
  return std::abs(handedness(geometry)) > (1 - 1e-9) * spacing[0] * spacing[1] * spacing[2];
}

}  // namespace

bool starts_like_nifti(std::string_view start) {
  return nifti_version(unpacked_start(start, kNifti2Bytes)) != 0;
}

VolumeHeader read_nifti_header(const Path& path) {
  const std::string bytes = unpacked_start(read_file_start(path, kImageStartBytes), kNifti2Bytes);
  const int version = nifti_version(bytes);
  if (version == 0) {
    throw InputError("has changed while it was read");
  }
  const NiftiFields fields = version == 1 ? nifti_1_fields(bytes) : nifti_2_fields(bytes);
  VolumeHeader header{.big_endian = fields.big_endian};
  set_nifti_axes(fields, header);
  set_nifti_geometry(fields, header);
  set_nifti_source(path, fields, version == 1 ? kNifti1Bytes : kNifti2Bytes, header);
  if (const auto [slope, intercept] = fields.slope_and_intercept;
      slope != 0 && std::isfinite(slope) && header.channel_axis != 0) {
    header.slope = slope;
    header.intercept = intercept;
  }
  return header;
}

std::string nifti_header_bytes(const VolumeHeader& header) {
  const StoredShape& shape = header.shape;
  if (std::max({shape.width, shape.height, shape.frames, shape.channels}) >
      std::numeric_limits<short>::max()) {
    throw InputError("NIfTI holds up to 32,767 voxels a side; write a .nrrd file");
  }
  const auto side = [](std::int64_t size) { return static_cast<short>(size); };
  nifti_1_header own{
      .sizeof_hdr = kNifti1Bytes,
      .dim = {side(shape.channels > 1 ? 4 : 3), side(shape.width), side(shape.height),
              side(shape.frames), side(shape.channels), 1, 1, 1},
      .datatype = std::ranges::find(kNiftiTypes, header.type, &NiftiType::type)->code,
      .bitpix = side(8 * static_cast<std::int64_t>(at::elementSize(header.type))),
      .pixdim = {1, 1, 1, 1, 1, 1, 1, 1},
      .vox_offset = kNifti1Bytes + 4,
      .scl_slope = 1,
      .xyzt_units = static_cast<char>(NIFTI_UNITS_MM |
                                      (header.described.channels_are_time ? NIFTI_UNITS_SEC : 0)),
      .magic = "n+1"};
  const Geometry geometry = header.described.place.geometry.value_or(Geometry());
  mat44 matrix{};
  for (std::size_t row = 0; row < 3; ++row) {
    for (std::size_t column = 0; column < 4; ++column) {
      matrix.m[row][column] =
          static_cast<float>(column < 3 ? geometry.steps[column][row] : geometry.origin[row]);
    }
    std::copy_n(matrix.m[row], 4, std::array{own.srow_x, own.srow_y, own.srow_z}[row]);
  }
  nifti_mat44_to_quatern(matrix, &own.quatern_b, &own.quatern_c, &own.quatern_d, &own.qoffset_x,
                         &own.qoffset_y, &own.qoffset_z, &own.pixdim[1], &own.pixdim[2],
                         &own.pixdim[3], &own.pixdim[0]);
  own.sform_code = geometry.is_anatomical ? NIFTI_XFORM_SCANNER_ANAT : NIFTI_XFORM_ALIGNED_ANAT;
  own.qform_code = has_right_angles(geometry) ? own.sform_code : side(NIFTI_XFORM_UNKNOWN);
  return std::string(reinterpret_cast<const char*>(&own), sizeof own) + std::string(4, '\0');
}

}  // namespace fovea
