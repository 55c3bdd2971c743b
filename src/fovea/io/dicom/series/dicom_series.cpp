#include "fovea/io/dicom/series/dicom_series.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "fovea/base/text/text.h"
#include "fovea/io/dicom/dicom_image_file.h"
#include "fovea/io/dicom/dicom_role.h"
#include "fovea/io/dicom/series/dicom_grid.h"
#include "fovea/io/dicom/series/dicom_stacks.h"
#include "fovea/io/folder.h"

namespace fovea {
namespace {

/// What the headers of a volume's slices say together.
struct VolumePlan {
  StoredShape shape;
  DicomValueKind kind;
  /// The first slice's header, and the whole volume's description.
  Image image;
  /// Each file's slices, so that it is opened once.
  std::map<Path, std::vector<std::int64_t>> slices_by_file;
};

std::string slice_name(const DicomSlice& slice, const Path& where) {
  const Path below = path_below(slice.file, where);
  const std::string file = (below.empty() ? slice.file : below).string();
  return slice.frame == 0 ? file : fmt::format("{}[{}]", file, slice.frame);
}

std::string slice_form(const DicomImageFile& file) {
  const StoredShape shape = file.shape();
  return fmt::format("{} x {} pixels{}{}", shape.width, shape.height,
                     shape.channels == 1 ? "" : " in colour",
                     file.described(0).dicom->inverted ? ", inverted" : "");
}

void require_regular_grid(const DicomVolume& volume, const std::vector<SlicePose>& poses,
                          const VolumePlan& plan, const Path& where) {
  const std::vector<double>& positions = plan.image.dicom->frame_positions;
  for (std::size_t slice = 1; slice < poses.size(); ++slice) {
    if (!poses[slice - 1].is_placed() || !poses[slice].is_placed()) {
      throw InputError("{}: some slices have no position or orientation", where.string());
    }
    if (std::abs(positions[slice] - positions[slice - 1]) <= kSamePosition) {
      throw InputError(
          "{}: {} and {} both lie at {:.2f} mm in one series; expected one slice at each position. "
          "Remove copies, or put each acquisition in a folder of its own",
          where.string(), slice_name(volume.slices[slice - 1], where),
          slice_name(volume.slices[slice], where), positions[slice]);
    }
  }
  const std::string cause = irregularity(poses, std::max(plan.shape.height, plan.shape.width));
  if (!cause.empty()) {
    throw InputError(
        "{}: unsupported as a volume: the series has {}; expected a regular grid. Complete or "
        "resample it. The tasks that read single slices take it as it is",
        where.string(), cause);
  }
}

VolumePlan plan_volume(const DicomVolume& volume, const Path& where, bool as_labels) {
  VolumePlan plan;
  const std::int64_t count = std::ssize(volume.slices);
  for (std::int64_t slice = 0; slice < count; ++slice) {
    plan.slices_by_file[volume.slices[slice].file].push_back(slice);
  }
  const DicomSlice& first = volume.slices.at(0);
  std::string form;
  naming_dicom_file(first.file, [&] {
    const DicomImageFile file(first.file, as_labels);
    plan.shape = file.shape();
    plan.kind = file.kind();
    plan.image = file.described(first.frame);
    form = slice_form(file);
  });
  plan.shape.frames = count;
  naming_dicom_file(where, [&] { require_within_limits(plan.shape, 1); });

  std::vector<SlicePose> poses(count);
  std::vector<double>& positions = plan.image.dicom->frame_positions;
  positions.resize(count);
  for (const auto& entry : plan.slices_by_file) {
    naming_dicom_file(entry.first, [&] {
      const DicomImageFile file(entry.first, as_labels);
      if (const std::string own = slice_form(file); own != form) {
        throw InputError("found {}, but {} of the same series has {}", own,
                         slice_name(first, where), form);
      }
      file.require_frames();
      plan.kind = joined_kind(plan.kind, file.kind());
      for (const std::int64_t slice : entry.second) {
        const std::int64_t frame = volume.slices[slice].frame;
        if (frame >= file.shape().frames) {
          throw InputError("has changed since it was listed");
        }
        poses[slice] = read_slice_pose(file.settings(), frame);
        positions[slice] = read_dicom_info(file.settings(), frame).position.value_or(0);
      }
    });
  }
  require_regular_grid(volume, poses, plan, where);
  plan.image.full_scale = plan.kind.white;
  plan.image.described.no_data = plan.kind.no_data;
  plan.image.described.has_depth = count > 1;
  plan.image.described.place.geometry = stack_geometry(poses);
  return plan;
}

DicomListing folder_with_one_volume(const Path& folder) {
  DicomListing listing = list_dicom_volumes(list_files(folder, Depth::recursive));
  if (listing.volumes.empty()) {
    throw InputError(
        "{}: found {}; expected the slices of one DICOM series", folder.string(),
        listing.passed_over.empty() ? "an empty folder" : join(listing.passed_over, ", "));
  }
  if (listing.volumes.size() > 1) {
    constexpr std::size_t kVolumesShown = 12;
    std::vector<std::string> names;
    for (const DicomVolume& volume : listing.volumes) {
      names.push_back(fmt::format("{} ({} slices, from {})", volume.name, volume.slices.size(),
                                  slice_name(volume.slices.front(), folder)));
    }
    throw InputError("{}: found {} volumes: {}; expected one. Put each in a folder of its own",
                     folder.string(), names.size(), join_first(names, kVolumesShown));
  }
  return listing;
}

}  // namespace

Image read_dicom_volume(const DicomVolume& volume, const Path& where,
                        const ImageReadOptions& options) {
  VolumePlan plan = plan_volume(volume, where, options.as_labels);
  const Path& first = volume.slices.front().file;
  naming_dicom_file(first, [&] { DicomImageFile(first).confirm_size(); });
  PixelCanvas canvas =
      naming_dicom_file(where, [&] { return PixelCanvas(plan.shape, plan.kind.type); });
  for (const auto& entry : plan.slices_by_file) {
    naming_dicom_file(entry.first, [&] {
      const DicomImageFile file(entry.first, options.as_labels);
      const StoredShape shape = file.shape();
      std::vector<FrameTarget> targets;
      for (const std::int64_t slice : entry.second) {
        targets.push_back({volume.slices[slice].frame, slice});
      }
      if (shape.height != plan.shape.height || shape.width != plan.shape.width ||
          shape.channels != plan.shape.channels ||
          joined_kind(plan.kind, file.kind()).type != plan.kind.type ||
          std::ranges::max(targets, {}, &FrameTarget::stored).stored >= shape.frames) {
        throw InputError("has changed while the series was read");
      }
      file.decode(targets, canvas, plan.kind);
    });
  }
  plan.image.pixels = canvas.image().pixels;
  return std::move(plan.image);
}

Image read_dicom_folder(const Path& folder, const ImageReadOptions& options) {
  const DicomListing listing = folder_with_one_volume(folder);
  Image image = read_dicom_volume(listing.volumes.front(), folder, options);
  std::ranges::copy(listing.passed_over, std::back_inserter(image.described.passed_over));
  return image;
}

ImageShape read_dicom_folder_shape(const Path& folder) {
  return upright_shape(
      plan_volume(folder_with_one_volume(folder).volumes.front(), folder, false).shape);
}

}  // namespace fovea
