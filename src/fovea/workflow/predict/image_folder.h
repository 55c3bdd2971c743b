// A folder with a resulting image for each case, in the format and the place of its source.
#pragma once

#include <functional>
#include <vector>

#include "fovea/base/files/output_folder.h"
#include "fovea/data/study/study.h"

namespace fovea {

/// Case::detail of an input of `predict`.
struct InputPlace {
  /// Its path below the folder that was named, or else its file name.
  Path name;
};

/// Where a case's result goes below a folder: its InputPlace, or else its name.
Path result_place(const Case& listed);

/// Gives each of the cases of these `inputs` its InputPlace.
Listing with_input_places(Listing listing, const std::vector<Path>& inputs);

/// For TaskEntry::run_files: an OutputFolder of images or volumes in a run's `oof`.
std::vector<std::string> image_run_files();

/// `marks`: bool [..., H, W, C].
at::Tensor enlarged_marks(const at::Tensor& marks, int factor);

class ImageFolder {
 public:
  /// `name_of` gives a case's path below the folder, with its own suffix. A result is `growth`
  /// times as fine as the case's main image. Throws InputError for cases whose results would have
  /// one name, or would replace an input.
  ImageFolder(const Study& study, int growth, Path folder,
              const std::function<Path(const Case&)>& name_of);

  /// From now on it writes by way of `output`, which stands for the same folder.
  void stage_in(const OutputFolder& output);
  const Path& folder() const { return folder_; }

  /// `pixels` are as Image has them. Where the source has no data, nor has the file, which it
  /// gives.
  const Path& write(std::int64_t index, const at::Tensor& pixels) const;

 private:
  const Study& study_;
  int growth_;
  Path folder_;
  std::vector<Path> files_;
};

}  // namespace fovea
