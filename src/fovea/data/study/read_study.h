#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/data_options.h"
#include "fovea/data/study/split/split_file.h"
#include "fovea/data/study/study.h"

namespace fovea {

struct StudyRequest {
  DataOptions data;
  std::int64_t cache_mb = 0;

  /// A run's split, which stands in for any other. What the run accepted is no error now.
  std::optional<SplitTable> stored;
  /// Reads only a part: "train", "val", "test", "all", or "auto" for test, else val, else all.
  /// Empty for training.
  std::string subset;
  /// For `score`, with a reader that scores without images.
  bool images_optional = false;
  /// Study::notes of a model's training, which stand in for options that are not set.
  Json remembered = Json::object();
};

/// One order for all tasks: list, exclude, `--val`, `--split`, decode once, read the labels, find
/// duplicates and patients, and group. It throws only where nothing can be read, or where the
/// options conflict; other faults are findings.
Study read_study(const std::shared_ptr<Reader>& reader, const StudyRequest& request);

/// The INPUTs of `predict`, decoded once, with their content checksums and patients.
Study read_inputs(const std::shared_ptr<Reader>& reader, const std::vector<Path>& inputs,
                  const StudyRequest& request);

}  // namespace fovea
