#pragma once

#include <optional>

#include "fovea/tasks/detect/data/scene.h"

namespace fovea::detect {

/// Starts the names of the scenes that come from `--val`.
inline constexpr const char* kValidationPrefix = "val:";

/// The files of a data set. No image or label file has been opened yet.
struct Layout {
  Scenes scenes;
  /// The classes that the data set declares, if it does.
  ClassNames classes;
  /// How `fovea tile` cut it, if it did.
  std::optional<Tiling> tiling;
};

/// `data` is a folder in the DOTA, HRSC2016 or YOLO layout, a folder of such folders named after
/// subsets, a list of ids inside one, or a YOLO YAML file.
Layout find_layout(const Path& data);

/// Narrows a data set that has subsets to the first of `wanted` that has labels, and says so.
Scenes scenes_to_score(const Scenes& scenes, const std::vector<Subset>& wanted, const Path& data);

/// Sets the subsets as a split file says. Scenes that it does not list are left out, except those
/// of `--val`.
void apply_split_file(Scenes& scenes, const Path& file);

/// Result files and tiles are named by id, so two scenes with one id are an InputError.
void require_distinct_ids(const Scenes& scenes);

/// Whether any scene of this subset has a label file. DOTA's test images have none.
bool has_labels(const Scenes& scenes, std::optional<Subset> subset);

/// Leaves in `folder` what find_layout() gives as `classes` and `tiling`.
void write_tile_record(const Path& folder, const Tiling& tiling, const ClassNames& classes);

}  // namespace fovea::detect
