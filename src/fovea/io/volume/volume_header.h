// What the three formats' headers come to. Voxels are streamed by our own code, as ITK's readers
// hold a second copy of them.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/io/image/image.h"
#include "fovea/io/image/pixel_canvas.h"

namespace fovea {

enum class VoxelCoding : std::uint8_t { raw, deflated, text };

/// As a byte count: the voxels are the last bytes of the file.
inline constexpr std::int64_t kVoxelsAtEnd = -1;

/// The way to the voxels in each of their files, in the order of the fields.
struct VoxelStart {
  std::int64_t file_bytes = 0;
  std::int64_t lines = 0;
  VoxelCoding coding = VoxelCoding::raw;
  /// After unpacking; or kVoxelsAtEnd.
  std::int64_t bytes = 0;
};

struct VolumeHeader {
  StoredShape shape{.height = 1, .width = 1, .channels = 1};
  /// How many of the other axes run faster than the channels: 0 to 3.
  int channel_axis = 3;
  bool has_alpha = false;
  at::ScalarType type = at::kByte;
  bool big_endian = false;
  double slope = 1;
  double intercept = 0;
  /// Each holds an equal share of the voxels.
  std::vector<Path> files;
  VoxelStart start;
  ImageDescription described;
};

/// Takes an axis beyond those of space for the channels. Throws if another one already is.
void add_channel_axis(VolumeHeader& header, std::int64_t size, int faster_axes);

/// Gives a flat image its third step, 1 mm along the normal. Throws unless the result is sound.
Geometry completed_geometry(Geometry geometry, std::int64_t frames);

Geometry scaled_geometry(Geometry geometry, const Vector3& factors);

/// `file`, which a detached header names. Throws unless it is a plain file.
Path voxel_file(const Path& file);

inline constexpr std::size_t kNifti1Bytes = 348;
inline constexpr std::size_t kNifti2Bytes = 540;

/// Of the uncompressed header at the start of `bytes`: 1 or 2, and 0 if there is none.
int nifti_version(std::string_view bytes);
bool starts_like_nifti(std::string_view start);
bool starts_like_metaimage(std::string_view start);

VolumeHeader read_nifti_header(const Path& path);
VolumeHeader read_nrrd_header(const Path& path);
VolumeHeader read_metaimage_header(const Path& path);

Image read_voxels(const VolumeHeader& header, const ImageReadOptions& options);

/// The bytes before little-endian voxels whose channels run slowest. `files` is empty, or names the
/// detached file.
std::string nifti_header_bytes(const VolumeHeader& header);
std::string nrrd_header_bytes(const VolumeHeader& header);
std::string metaimage_header_bytes(const VolumeHeader& header);

}  // namespace fovea
