#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "fovea/data/batch/cache.h"
#include "fovea/data/dataset.h"
#include "fovea/tasks/detect/augmentation.h"
#include "fovea/tasks/detect/data/scene.h"
#include "fovea/tasks/detect/model/model.h"

namespace fovea::detect {

/// One input of the network: a scene as a whole, or one of its tiles.
struct View {
  std::size_t scene = 0;
  Tile tile;
  Extent extent;
  /// In the view's pixels.
  Objects objects;
};

struct ViewSettings {
  std::string augment = "none";
  BoxRules rules;
  ImageReadOptions read;
  std::int64_t cache_mb = 0;
  /// Where set, it gives a scene's image in place of its file.
  std::function<Image(std::size_t scene)> decoded;
};

/// Gives `image` [3, S, S], the fields of encode_targets(), and `dropped`, the count of the
/// objects that are not among the targets. A scene's views follow one another.
class ViewDataset : public Dataset {
 public:
  ViewDataset(Scenes scenes, ModelSettings model, ViewSettings settings);

  std::int64_t size() const override { return std::ssize(views_); }
  Fields get(const Draw& draw) const override;
  Fields collate(const std::vector<Fields>& samples) const override {
    return collate_targets(samples);
  }

  const Scenes& scenes() const { return scenes_; }
  const std::vector<View>& views() const { return views_; }
  /// From a view's pixels to the input's, without augmentation.
  Affine input_map(const View& view) const;
  /// What one pass without augmentation leaves out.
  DroppedBoxes dropped_boxes() const;

 private:
  Fields decode(std::size_t scene) const;
  Fields decode_for_tiles(std::size_t scene) const;
  /// [height, width, 1 or 3] in 0..255.
  at::Tensor view_pixels(const View& view) const;

  Scenes scenes_;
  ModelSettings model_;
  ViewSettings settings_;
  std::vector<View> views_;
  mutable SampleCache cache_;
  /// The last scenes that were decoded for their tiles, whether or not the cache has room.
  mutable std::deque<std::pair<std::size_t, Fields>> recent_;
  mutable std::mutex recent_mutex_;
};

}  // namespace fovea::detect
