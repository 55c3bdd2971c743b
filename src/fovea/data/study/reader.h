#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "fovea/data/study/case.h"

namespace fovea {

class Study;

struct ReaderTraits {
  /// Otherwise a table as DATA picks cases from the folder that it lies in.
  bool reads_tables = false;
  /// False for fields and features, whose main images look alike by nature.
  bool has_near_duplicates = true;
  /// Whether `score` can do without the images, and opens them only to find groups.
  bool scores_without_images = false;
  /// Whether the main image is what a model is given, and so can be unlike its training data.
  bool is_model_input = true;
  /// Whether a case that is excluded, or that the split does not list, stays as context.
  bool keeps_context = false;
  /// False where a model takes any size equally well.
  bool size_matters = true;
  /// False where the task keeps prepared cases itself, and the cache would only double them.
  bool is_cached = true;
  /// A main image with a longer shorter side is cached at this size; see Study::reduced_image().
  std::int64_t cached_side = std::numeric_limits<std::int64_t>::max();
};

/// What a task's data look like. read_study() calls these in order.
class Reader {
 public:
  virtual ~Reader() = default;

  /// The labelled cases of DATA, and then those of `--val`. It decodes no image.
  virtual Listing list(const Path& data, bool is_validation) = 0;
  /// The INPUTs of `predict`. By default they are images and folders of them, named by their paths.
  virtual Listing list_inputs(const std::vector<Path>& inputs);

  /// Asked for before listing, and again after it.
  virtual ReaderTraits traits() const { return {}; }

  /// On any thread. An InputError makes the case unreadable. By default it reads an image file.
  virtual Image decode(const Case& listed, const std::string& role,
                       const ImageReadOptions& options) const;

  /// Once every image has its facts: sets the study's classes and the cases' labels, and gives a
  /// `fault` to each case that cannot be used. It is not called for the inputs of `predict`.
  virtual void read_labels(Study& /*study*/) {}
};

/// A case for each image below `folder`, named by its path from there.
Cases image_cases(const Path& folder);

/// What `list` gives for `data`, or for each of its `train`, `val` and `test` folders. Those cases
/// get their subset, and the folder's name before their own.
Listing list_subsets(const Path& data, const std::function<Listing(const Path& folder)>& list);

}  // namespace fovea
