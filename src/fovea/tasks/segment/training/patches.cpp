// The augmentation, with its chances and ranges, is nnU-Net's.
#include "fovea/tasks/segment/training/patches.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/data/transform/transforms.h"
#include "fovea/data/transform/warp.h"
#include "fovea/tasks/segment/training/flows.h"

namespace fovea::segment {
namespace {

constexpr double kForegroundShare = 1.0 / 3;

template <typename Element>
const Element& any_of_them(const std::vector<Element>& all, Random& random) {
  return all[random.integer(0, std::ssize(all))];
}

/// Whether slices are too thick, or too few, to mix.
bool stays_in_plane(const ModelSpec& spec) {
  const Spacing& spacing = spec.preparation.grid.spacing;
  return !spec.is_3d() || spacing[0] > 3 * spacing[1] || 3 * spec.patch[0] < spec.patch[1];
}

/// A patch reaches only a little beyond its scan, as the windows of prediction do not at all.
VoxelBox draw_box(const PreparedCase& prepared, const Index3& patch, bool seeks_class, bool jitters,
                  Random& random) {
  const Index3 sizes = sizes_of(prepared.classes.array);
  std::optional<Index3> centre;
  if (seeks_class && !prepared.foreground.empty()) {
    centre = any_of_them(any_of_them(prepared.foreground, random), random);
  } else if (!prepared.labelled.empty()) {
    centre = any_of_them(prepared.labelled, random);
  }
  VoxelBox box;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t room = sizes[axis] - patch[axis];
    const std::int64_t margin = jitters ? patch[axis] / 16 : 0;
    const std::int64_t low = std::min<std::int64_t>(room, 0) - margin;
    const std::int64_t high = std::max<std::int64_t>(room, 0) + margin;
    box.begin[axis] = centre ? std::clamp((*centre)[axis] - (patch[axis] / 2), low, high)
                             : random.integer(low, high + 1);
    box.end[axis] = box.begin[axis] + patch[axis];
  }
  return box;
}

/// About the origin, in voxels. Empty if the patch stays as it is.
std::optional<Warp> draw_warp(const ModelSpec& spec, Random& random) {
  const bool turns = random.chance(0.2);
  const bool zooms = random.chance(0.2);
  if (!turns && !zooms) {
    return std::nullopt;
  }
  const bool is_flat = stays_in_plane(spec);
  // Half a turn is two mirrors.
  const double most_degrees =
      !turns ? 0
      : is_flat &&
              std::ranges::count_if(spec.mirrored, [](std::int64_t axis) { return axis > 0; }) == 2
          ? 180
          : 30;
  const auto [depth, down, across] = spec.preparation.grid.spacing;
  const Warp to_space = Warp::zoom(across, down, is_flat ? 1 : depth);
  Warp warp = to_space.then(Warp::rotation(random.uniform(-1, 1) * most_degrees));
  for (const SpatialAxis axis : {SpatialAxis::x, SpatialAxis::y}) {
    warp = is_flat ? warp : warp.then(Warp::rotation(random.uniform(-1, 1) * most_degrees, axis));
  }
  const double zoom = zooms ? 1 / random.uniform(0.7, 1.4) : 1;
  return warp.then(Warp::zoom(zoom, zoom, is_flat ? 1 : zoom)).then(to_space.inverse());
}

/// What `warp`, about the box's centre, brings into the box.
at::Tensor warped_part(const ArrayStore& store, const ArrayStore::Entry& entry, const VoxelBox& box,
                       const Warp& warp, Sampling sampling) {
  const Index3 patch = box.sizes();
  const Warp back = warp.inverse();
  VoxelBox source;
  std::array<double, 3> centre{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto& row = back.matrix[2 - axis];
    const double reach =
        (std::abs(row[0]) * patch[2] + std::abs(row[1]) * patch[1] + std::abs(row[2]) * patch[0]) /
        2;
    centre[axis] = static_cast<double>(box.begin[axis] + box.end[axis]) / 2;
    const std::int64_t margin = patch[axis] > 1 ? 1 : 0;
    source.begin[axis] = std::llround(centre[axis] - reach) - margin;
    source.end[axis] = std::llround(centre[axis] + reach) + margin;
    centre[axis] -= static_cast<double>(source.begin[axis]);
  }
  const Warp whole = Warp::shift(-centre[2], -centre[1], -centre[0])
                         .then(warp)
                         .then(Warp::shift(patch[2] / 2.0, patch[1] / 2.0, patch[0] / 2.0));
  const at::Tensor values = store.part(entry, source);
  return patch[0] == 1 ? warp_image(values[0], whole, {patch[1], patch[2]}, sampling).unsqueeze(0)
                       : warp_image(values, whole, patch, sampling);
}

/// Keeps the mean and the spread.
at::Tensor with_gamma(const at::Tensor& values, double power) {
  const auto [spread, mean] = at::std_mean(values, false);
  const auto [lowest, highest] = at::aminmax(values);
  const at::Tensor bent =
      ((values - lowest) / (highest - lowest + 1e-7)).clamp_min_(1e-7).log_().mul_(power).exp_();
  const auto [own_spread, own_mean] = at::std_mean(bent, false);
  return bent.sub_(own_mean).mul_(spread / (own_spread + 1e-7)).add_(mean);
}

/// `values`: [channels, depth, height, width]. One draw serves all channels, but for the gains.
at::Tensor with_other_intensities(at::Tensor values, bool is_flat, Random& random) {
  const auto along_axes = [&](const auto& filter) {
    for (std::int64_t axis = is_flat ? 2 : 1; axis < 4; ++axis) {
      values = filter(axis, values.size(axis));
    }
  };
  const auto for_channels = [&](const auto& change) {
    for (const at::Tensor& channel : values.unbind()) {
      channel.copy_(change(channel));
    }
  };
  if (random.chance(0.1)) {
    values = values.add(normal_noise(random, values.sizes()), random.uniform(0, 0.1));
  }
  if (const double deviation = random.uniform(0.5, 1); random.chance(0.1)) {
    along_axes([&](std::int64_t axis, std::int64_t side) {
      return filter_axis(values, axis, gaussian_taps(side, deviation));
    });
  }
  if (random.chance(0.15)) {
    for_channels([&](const at::Tensor& channel) { return channel * random.uniform(0.75, 1.25); });
  }
  if (random.chance(0.15)) {
    for_channels([&](const at::Tensor& channel) {
      return at::lerp(channel.mean(), channel, random.uniform(0.75, 1.25))
          .clamp_(channel.min(), channel.max());
    });
  }
  if (const double share = random.uniform(0.5, 1); random.chance(0.125)) {
    along_axes([&](std::int64_t axis, std::int64_t side) {
      const std::int64_t fewer =
          std::max<std::int64_t>(1, std::llround(share * static_cast<double>(side)));
      return filter_axis(
          filter_axis(values, axis, resampling_taps(side, fewer, Interpolation::nearest)), axis,
          resampling_taps(fewer, side, Interpolation::linear));
    });
  }
  for (const auto& [chance, sign] : {std::pair(0.1, -1), {0.3, 1}}) {
    if (random.chance(chance)) {
      for_channels([&](const at::Tensor& channel) {
        return with_gamma(channel * sign, random.uniform(0.7, 1.5)) * sign;
      });
    }
  }
  return values;
}

}  // namespace

Fields PatchDataset::get(const Draw& draw) const {
  const ModelSpec& spec = cases_->spec();
  const ArrayStore& store = cases_->store();
  const PreparedCase& prepared = (*cases_)[indices_[draw.index]];
  const bool augments = augments_ && draw.training;
  Random random(draw.key);
  const bool seeks_class = !draw.training || random.chance(kForegroundShare);
  const VoxelBox box = draw_box(prepared, spec.patch, seeks_class, augments, random);
  const std::optional<Warp> warp = augments ? draw_warp(spec, random) : std::nullopt;
  std::vector<std::int64_t> mirrored;
  std::ranges::copy_if(spec.mirrored, std::back_inserter(mirrored),
                       [&](std::int64_t) { return augments && random.chance(0.5); });
  const auto read = [&](const ArrayStore::Entry& entry, Sampling sampling) {
    const at::Tensor part =
        warp ? warped_part(store, entry, box, *warp, sampling) : store.part(entry, box);
    return (mirrored.empty() ? part : part.flip(mirrored)).movedim(3, 0).contiguous();
  };
  const auto for_network = [&](const at::Tensor& planes) {
    return spec.is_3d() ? planes : planes.squeeze(1);
  };

  const at::Tensor values = read(prepared.values, Sampling::linear);
  const at::Tensor image = values.slice(0, 0, spec.preparation.channels());
  Fields sample = {
      {"image",
       for_network(augments ? with_other_intensities(image, stays_in_plane(spec), random) : image)},
      {"classes", for_network(read(prepared.classes, Sampling::nearest))[0]},
      {"case", at::scalar_tensor(indices_[draw.index], at::kLong)}};
  if (spec.labels.are_instances) {
    Warp moved = warp.value_or(Warp());
    for (const std::int64_t axis : mirrored) {
      moved = moved.then(Warp::mirror(static_cast<SpatialAxis>(2 - axis)));
    }
    sample.set("flows", for_network(turned_flows(values.slice(0, spec.preparation.channels()),
                                                 moved, spec.preparation.grid.spacing)));
  }
  return sample;
}

}  // namespace fovea::segment
