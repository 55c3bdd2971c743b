// Folders of enlarged images, as `score` reads them.
#pragma once

#include <memory>
#include <optional>

#include "fovea/tasks/superres/data/ranges.h"
#include "fovea/workflow/model.h"

namespace fovea::superres {

inline constexpr const char* kNoteFile = ".enlarged.json";

/// What `score` must know to agree with `eval`, and cannot see in the images.
struct FolderNote {
  int scale = 2;
  DataRange range;
  /// The standard deviation of the noise that was added to the inputs.
  double noise = 0;

  bool operator==(const FolderNote&) const = default;
};

/// As a hidden file, unless it holds only the defaults.
void write_note(const Path& folder, const FolderNote& note);
/// Empty for the results of other tools. Throws InputError if it is damaged.
std::optional<FolderNote> read_note(const Path& folder);

/// The scale with which the images' names are marked, unless the true images' are so too.
std::optional<int> scale_of_names(const Path& folder, const Cases& truth);

std::unique_ptr<PredictionFiles> open_prediction_folder(const Path& folder, const Study& truth,
                                                        int scale);

}  // namespace fovea::superres
