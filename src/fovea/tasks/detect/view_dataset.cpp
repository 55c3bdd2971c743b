#include "fovea/tasks/detect/view_dataset.h"

#include <ATen/ATen.h>

#include "fovea/data/transform/transforms.h"

namespace fovea::detect {

ViewDataset::ViewDataset(const Study& study, const Indices& scenes, ModelSpec spec,
                         ViewSettings settings)
    : study_(study), spec_(std::move(spec)), settings_(std::move(settings)) {
  for (const std::int64_t index : scenes) {
    const Extent whole = extent_of(study[index]);
    const std::vector<Tile> tiles =
        views_of(scene_id(study[index]), whole, tiling_for(spec_.preprocessing, whole));
    const Objects all = settings_.has_targets ? objects_of(study[index]) : Objects();
    const bool is_whole = tiles.size() == 1 && tiles[0].scale == 1;
    std::vector<Objects> objects =
        is_whole ? std::vector<Objects>(1, all) : cut_objects(all, tiles);
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const Extent extent = tiles[i].size == 0 ? whole : Extent{tiles[i].size, tiles[i].size};
      views_.push_back({index, tiles[i], extent, std::move(objects[i])});
      const Extent own = input_for(spec_.preprocessing, extent);
      input_ = {std::max(input_.width, own.width), std::max(input_.height, own.height)};
    }
  }
}

Image ViewDataset::scene_of(const View& view) const {
  const Extent scene = extent_of(study_[view.scene]);
  const bool is_part = scene.width > view.extent.width || scene.height > view.extent.height;
  const auto read = [this, index = view.scene] { return study_.image(index); };
  return is_part ? recent_.get(view.scene, read) : read();
}

at::Tensor ViewDataset::view_missing(Image scene, const View& view) const {
  scene.pixels = tile_missing(scene.missing[0], view.tile, false).unsqueeze(0);
  return chosen_bands(scene, spec_.preprocessing.format.bands).all(2, true).to(at::kByte).mul_(255);
}

at::Tensor ViewDataset::view_pixels(Image scene, const View& view) const {
  // The tile first, so that choosing bands copies no more than that.
  const PixelFormat& format = spec_.preprocessing.format;
  const std::optional<ValueRange> range = stated_range(scene, format.range, RangeScope::deep);
  const double padding = range && range->inverted ? range->black() : 0;
  scene.pixels = tile_pixels(scene.pixels[0], view.tile, padding).unsqueeze(0);
  const Picture picture = picture_of(scene, format);
  return to_eight_bit_scale(picture.pixels, picture.range);
}

Warp ViewDataset::input_map(const View& view) const {
  const Preprocessing& steps = spec_.preprocessing;
  return steps.resize == "stretch" ? stretch_map(view.extent, steps.image_size)
                                   : window_map({}, view.extent, input_);
}

Fields ViewDataset::get(const Draw& draw) const {
  const View& view = views_[draw.index];
  Augmentation augmentation = draw_augmentation(draw.training ? settings_.augment : "none",
                                                view.extent, draw.key, settings_.mirror);
  // The upright box around a turned one would be too large.
  augmentation.turn = spec_.architecture.is_upright ? 0 : augmentation.turn;
  const Warp map = draw.training ? window_map(augmentation, view.extent, input_) : input_map(view);
  const bool stretches = !draw.training && spec_.preprocessing.resize == "stretch";
  const Image scene = scene_of(view);
  const at::Tensor pixels =
      stretches ? resize_bilinear(view_pixels(scene, view), input_.height, input_.width)
                : warp_to_input(view_pixels(scene, view), map, input_);
  Fields sample;
  if (settings_.has_targets) {
    DroppedBoxes dropped;
    sample = encode_targets(
        place_objects(view.objects, view.extent, map, input_, settings_.rules, dropped),
        std::ssize(spec_.classes), {input_.width / kStride, input_.height / kStride});
    if (scene.missing.defined()) {
      leave_out_missing(sample["hm"], warp_to_input(view_missing(scene, view), map, input_) > 127);
    }
    sample.set("dropped", at::scalar_tensor(dropped.total(), at::kLong));
  }
  sample.set("image", network_input(pixels, spec_.preprocessing.normalize, augmentation));
  return sample;
}

Fields ViewDataset::collate(const std::vector<Fields>& samples) const {
  return settings_.has_targets ? collate_targets(samples) : stack_fields(samples);
}

std::int64_t ViewDataset::count_boxes(DroppedBoxes& dropped) const {
  std::int64_t kept = 0;
  for (const View& view : views_) {
    kept += std::ranges::count(
        place_objects(view.objects, view.extent, input_map(view), input_, settings_.rules, dropped),
        false, &CellBox::is_crowd);
  }
  return kept;
}

}  // namespace fovea::detect
