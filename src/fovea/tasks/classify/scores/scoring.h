#pragma once

#include <cstdint>

#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/tasks/classify/scores/score_report.h"

namespace fovea::classify {

/// Each field is explained by its option's help.
struct FileScoreOptions {
  CatalogOptions columns;
  ScoreOptions scoring;
  bool partial = false;
  std::int64_t seed = 0;
};

void declare_options(OptionSet& options, FileScoreOptions& score);

/// `fovea score`: `truth` is a folder per class or a table, and no image is opened.
Json score_files(const Path& predictions, const Path& truth, const FileScoreOptions& options);

}  // namespace fovea::classify
