#include "fovea/tasks/detect/view_dataset.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"

namespace fovea::detect {
namespace {

// Loader threads that run ahead are on the next scene while others finish this one.
constexpr std::size_t kRecentScenes = 2;

}  // namespace

ViewDataset::ViewDataset(Scenes scenes, ModelSettings model, ViewSettings settings)
    : scenes_(std::move(scenes)),
      model_(std::move(model)),
      settings_(std::move(settings)),
      cache_(settings_.cache_mb) {
  for (std::size_t index = 0; index < scenes_.size(); ++index) {
    const Scene& scene = scenes_[index];
    const std::vector<Tile> tiles = views_of(scene.id, scene.extent, model_.preprocessing.tiling);
    const bool is_whole = tiles.size() == 1 && tiles[0].scale == 1;
    std::vector<Objects> objects =
        is_whole ? std::vector<Objects>(1, scene.objects) : cut_objects(scene.objects, tiles);
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const Extent extent =
          tiles[i].size == 0 ? scene.extent : Extent{tiles[i].size, tiles[i].size};
      views_.push_back({index, tiles[i], extent, std::move(objects[i])});
    }
  }
}

Fields ViewDataset::decode(std::size_t scene) const {
  const Path& path = scenes_[scene].image;
  const Image image =
      settings_.decoded ? settings_.decoded(scene) : read_image(path, settings_.read);
  if (image.width() != scenes_[scene].extent.width ||
      image.height() != scenes_[scene].extent.height) {
    throw InputError("{}: its size has changed since the start", path.string());
  }
  try {
    const Picture picture = picture_of(image, model_.preprocessing.format);
    return {{"pixels", picture.pixels},
            {"levels", at::tensor({picture.black, picture.white}, at::kDouble)}};
  } catch (const InputError& fault) {
    throw InputError("{}: {}", path.string(), fault.what());
  }
}

Fields ViewDataset::decode_for_tiles(std::size_t scene) const {
  const std::scoped_lock lock(recent_mutex_);
  for (const auto& [index, decoded] : recent_) {
    if (index == scene) {
      return decoded;
    }
  }
  if (recent_.size() == kRecentScenes) {
    recent_.pop_front();
  }
  return recent_.emplace_back(scene, decode(scene)).second;
}

at::Tensor ViewDataset::view_pixels(const View& view) const {
  const Extent scene = scenes_[view.scene].extent;
  const bool is_part = scene.width > view.extent.width || scene.height > view.extent.height;
  const Fields decoded = cache_.get(static_cast<std::int64_t>(view.scene), [&] {
    return is_part ? decode_for_tiles(view.scene) : decode(view.scene);
  });
  const double* levels = decoded["levels"].const_data_ptr<double>();
  return eight_bit_scale({tile_pixels(decoded["pixels"], view.tile), levels[0], levels[1]});
}

Affine ViewDataset::input_map(const View& view) const {
  const Preprocessing& steps = model_.preprocessing;
  return steps.resize == "stretch" ? stretch_map(view.extent, steps.image_size)
                                   : window_map({}, view.extent, steps.image_size);
}

Fields ViewDataset::get(const Draw& draw) const {
  const View& view = views_[draw.index];
  const int side = model_.preprocessing.image_size;
  const Augmentation augmentation =
      draw_augmentation(draw.training ? settings_.augment : "none", view.extent, draw.key);
  const Affine map = draw.training ? window_map(augmentation, view.extent, side) : input_map(view);
  const bool stretches = !draw.training && model_.preprocessing.resize == "stretch";
  const at::Tensor pixels = stretches ? resize_bilinear(view_pixels(view), side, side)
                                      : warp_to_input(view_pixels(view), map, side);
  DroppedBoxes dropped;
  Fields sample =
      encode_targets(place_objects(view.objects, view.extent, map, side, settings_.rules, dropped),
                     std::ssize(model_.classes), side / kStride);
  sample.set("image", network_input(pixels, augmentation));
  sample.set("dropped", at::scalar_tensor(dropped.total(), at::kLong));
  return sample;
}

DroppedBoxes ViewDataset::dropped_boxes() const {
  DroppedBoxes dropped;
  for (const View& view : views_) {
    place_objects(view.objects, view.extent, input_map(view), model_.preprocessing.image_size,
                  settings_.rules, dropped);
  }
  return dropped;
}

}  // namespace fovea::detect
