#include <ATen/ATen.h>

#include <optional>

#include "fovea/base/error.h"
#include "fovea/io/image/tensor_pieces.h"
#include "fovea/io/volume/volume.h"
#include "fovea/io/volume/voxel_stream.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea {
namespace {

/// [channels or time points, slices, height, width].
at::Tensor in_file_order(const at::Tensor& pixels, std::int64_t time_points) {
  if (time_points == 1) {
    return pixels.movedim(3, 0);
  }
  if (pixels.size(3) > 1) {
    throw InputError("this format has one axis for channels or time, not both; write a .tif file");
  }
  return pixels.squeeze(3).unflatten(0, {time_points, -1});
}

void write_voxels(const Path& path, std::string_view before, std::string_view packed_before,
                  const at::Tensor& voxels, VoxelCoding coding) {
  DurableFile file(path);
  file.write(before);
  std::optional<GzipWriter> packer;
  if (coding == VoxelCoding::deflated) {
    packer.emplace(file).write(packed_before);
  }
  for_each_piece(voxels, [&](const at::Tensor& piece) {
    const at::Tensor dense = piece.contiguous();
    packer ? packer->write(tensor_bytes(dense)) : file.write(tensor_bytes(dense));
  });
  if (packer) {
    packer->write({}, /*is_last=*/true);
  }
  file.commit();
}

void write_volume_files(const Path& path, const at::Tensor& pixels,
                        const ImageDescription& described) {
  const std::string suffix = volume_suffix(path);
  const at::Tensor voxels = in_file_order(pixels, described.time_points);
  const VoxelCoding coding =
      suffix == ".nii.gz" || suffix == ".nrrd" ? VoxelCoding::deflated : VoxelCoding::raw;
  VolumeHeader header{.shape = {voxels.size(1), voxels.size(2), voxels.size(3), voxels.size(0)},
                      .type = pixels.scalar_type(),
                      .start = {.coding = coding},
                      .described = described};
  header.described.channels_are_time = described.channels_are_time || described.time_points > 1;
  const Path raw = Path(path).replace_extension(".raw");
  if (suffix == ".nhdr" || suffix == ".mhd") {
    header.files = {raw.filename()};
  }
  const std::string bytes = suffix.starts_with(".nii") ? nifti_header_bytes(header)
                            : suffix.starts_with(".n") ? nrrd_header_bytes(header)
                                                       : metaimage_header_bytes(header);
  if (header.files.empty()) {
    const bool packs_header = suffix == ".nii.gz";
    write_voxels(path, packs_header ? "" : bytes, packs_header ? bytes : "", voxels, coding);
    return;
  }
  if (std::filesystem::exists(raw) && image_file_role(path).parts != std::vector{raw}) {
    throw InputError("its voxels would replace {}; choose another name", raw.string());
  }
  write_voxels(raw, {}, {}, voxels, coding);
  write_file(path, bytes);
}

}  // namespace

void write_volume(const Path& path, const at::Tensor& pixels, const ImageDescription& described) {
  try {
    write_volume_files(path, pixels, described);
  } catch (const InputError& refusal) {
    throw InputError("{}: {}", path.string(), refusal.what());
  }
}

}  // namespace fovea
