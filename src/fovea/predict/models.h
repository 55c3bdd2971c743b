// Predicts as `fovea predict` does, on pixels in memory.
//
// A model is loaded once. Its copies share the weights, and any number of threads may call it at
// once. Bad input throws std::invalid_argument, and any other failure another std::exception.
// An option means what the flag of its name does; unset, it has that flag's default.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/predict/pixels.h"

namespace fovea::predict {

struct LoadOptions {
  /// More models, which join an ensemble.
  std::vector<std::filesystem::path> with;
  std::optional<std::string> device;
  std::optional<std::string> precision;
  /// For each call. Unset, it is every core: set 1 where many threads call at once.
  std::optional<int> threads;
};

/// The task of a model file or a run folder, which tells the class that loads it.
std::string task_of(const std::filesystem::path& model);

struct Classification {
  /// Of two classes, the positive one from the model's threshold up; of more, the most probable.
  /// With several labels, each that reaches the threshold.
  std::vector<std::string> prediction;
  /// In the order of classes().
  std::vector<double> probabilities;
  /// In place of both, from a model that learnt a number. classes() then has that number's name.
  std::optional<double> number;
};

struct ViewOptions {
  std::optional<int> views;
  std::optional<std::int64_t> seed;
};

/// A table's cells by column, such as {{"Age", "54.5"}}. One that is left out or empty is
/// missing. A model that reads columns refuses an image without any, unless it learnt from a pool.
using Columns = std::map<std::string, std::string>;

/// For models of the task `classify`.
class Classifier {
 public:
  explicit Classifier(const std::filesystem::path& model, const LoadOptions& options = {});

  const std::vector<std::string>& classes() const;
  /// The table columns that the model reads beside the image.
  std::vector<std::string> columns() const;

  Classification predict(const Pixels& image, const Columns& columns = {},
                         const ViewOptions& options = {}) const;
  /// Faster than one by one. `columns` is empty, or has a row for each image.
  std::vector<Classification> predict_batch(const std::vector<Pixels>& images,
                                            const std::vector<Columns>& columns = {},
                                            const ViewOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// For models of the task `series`.
class SeriesClassifier {
 public:
  explicit SeriesClassifier(const std::filesystem::path& model, const LoadOptions& options = {});

  const std::vector<std::string>& classes() const;

  /// A result for each slice, in the order given. Slices with positions in their DICOM headers are
  /// grouped and sorted by those; without any, they are one series that is in order already.
  std::vector<Classification> predict(const std::vector<Pixels>& slices,
                                      const ViewOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct Region {
  /// The class's value, or the object's number.
  std::int64_t label = 0;
  std::string name;
  std::int64_t voxels = 0;
  double size = 0;
  /// "mm3", "mm2", "voxels" or "pixels".
  std::string unit;
};

struct Segmentation {
  /// [slices, height, width], with the values of the training masks, or the numbers of objects.
  std::vector<std::int32_t> labels;
  /// Those that were found.
  std::vector<Region> regions;
  /// If asked for: [slices, height, width, maps], as `fovea predict --probabilities` writes them.
  std::vector<float> probabilities;
};

struct SegmentOptions {
  std::optional<int> views;
  std::optional<bool> probabilities;
};

/// For models of the task `segment`.
class Segmenter {
 public:
  explicit Segmenter(const std::filesystem::path& model, const LoadOptions& options = {});

  /// Without the background.
  const std::vector<std::string>& classes() const;

  Segmentation predict(const Volume& scan, const SegmentOptions& options = {}) const;
  Segmentation predict(const Pixels& image, const SegmentOptions& options = {}) const {
    return predict(Volume{.slices = {image}}, options);
  }

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct EnlargeOptions {
  std::optional<int> scale;
  std::optional<double> range;
  std::optional<bool> self_ensemble;
  std::optional<int> tile_size;
};

/// For models of the task `superres`, and for "bicubic".
class Enlarger {
 public:
  explicit Enlarger(const std::filesystem::path& model, const LoadOptions& options = {});

  /// The first is the default. Empty for "bicubic", which takes any.
  std::vector<int> scales() const;

  /// The result has the image's type and channels.
  Pixels predict(const Pixels& image, const EnlargeOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct Box {
  std::string label;
  double score = 0;
  /// x1, y1 to x4, y4, in the image's pixels.
  std::array<double, 8> corners{};
};

struct DenoiseOptions {
  std::optional<int> views;
};

class Denoiser {
 public:
  explicit Denoiser(const std::filesystem::path& model, const LoadOptions& options = {});

  /// The result has the input's type, channels and units.
  Volume predict(const Volume& noisy, const DenoiseOptions& options = {}) const;
  Pixels predict(const Pixels& noisy, const DenoiseOptions& options = {}) const {
    return predict(Volume{.slices = {noisy}}, options).slices.front();
  }

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct DetectOptions {
  /// Unset: the boxes that `fovea predict` draws and counts.
  std::optional<double> threshold;
  std::optional<double> nms_iou;
  std::optional<int> max_boxes;
  std::optional<int> tile_size;
  std::optional<int> overlap;
};

/// For models of the task `detect`.
class Detector {
 public:
  explicit Detector(const std::filesystem::path& model, const LoadOptions& options = {});

  const std::vector<std::string>& classes() const;

  /// By falling score. A large image is tiled as the training data were.
  std::vector<Box> predict(const Pixels& image, const DetectOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct SampleOptions {
  std::optional<int> label;
  std::optional<int> samples;
  std::optional<std::int64_t> seed;
  std::optional<std::string> sampler;
  std::optional<int> sample_steps;
  std::optional<double> eta;
  std::optional<std::string> crop;
};

/// For models of the task `diffusion`.
class Emulator {
 public:
  explicit Emulator(const std::filesystem::path& model, const LoadOptions& options = {});

  /// With more than one, `SampleOptions::label` must choose.
  std::int64_t labels() const;

  /// The samples, as floats in the data's own units. `condition` is cropped as in training.
  std::vector<Pixels> predict(const Pixels& condition, const SampleOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace fovea::predict
