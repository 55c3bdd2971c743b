#pragma once

#include "fovea/base/recent_items.h"
#include "fovea/data/dataset.h"
#include "fovea/data/study/study.h"
#include "fovea/tasks/detect/augmentation.h"
#include "fovea/tasks/detect/data/annotation.h"
#include "fovea/tasks/detect/model/model_spec.h"

namespace fovea::detect {

/// One input of the network: a scene as a whole, or one of its tiles.
struct View {
  /// The case's index in the study.
  std::int64_t scene = 0;
  Tile tile;
  Extent extent;
  /// In the view's pixels.
  Objects objects;
};

struct ViewSettings {
  std::string augment = "none";
  bool mirror = true;
  BoxRules rules;
  bool has_targets = true;
};

/// Gives `image` [3, H, W], and as targets the fields of encode_targets() and `dropped`, the count
/// of the objects that are not among them. A scene's views follow one another.
class ViewDataset : public Dataset {
 public:
  ViewDataset(const Study& study, const Indices& scenes, ModelSpec spec, ViewSettings settings);

  std::int64_t size() const override { return std::ssize(views_); }
  Fields get(const Draw& draw) const override;
  Fields collate(const std::vector<Fields>& samples) const override;

  const Study& study() const { return study_; }
  Extent input() const { return input_; }
  const std::vector<View>& views() const { return views_; }
  /// From a view's pixels to the input's, without augmentation.
  Warp input_map(const View& view) const;
  /// How many objects one pass without augmentation keeps. The others are added to `dropped`.
  std::int64_t count_boxes(DroppedBoxes& dropped) const;

 private:
  Image scene_of(const View& view) const;
  /// [height, width, 1 or 3] in 0..255.
  at::Tensor view_pixels(Image scene, const View& view) const;
  /// uint8 [height, width, 1]: 255 where none of the bands in use has data, and else 0.
  at::Tensor view_missing(Image scene, const View& view) const;

  const Study& study_;
  ModelSpec spec_;
  ViewSettings settings_;
  std::vector<View> views_;
  /// The largest that any view needs.
  Extent input_;
  /// The last scenes that were read for their tiles, whether or not the study's cache has room.
  /// Loader threads that run ahead are on the next scene while others finish this one.
  RecentItems<std::int64_t, Image> recent_{2};
};

}  // namespace fovea::detect
