#pragma once

#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/tasks/diffusion/data/reading.h"

namespace fovea::diffusion {

struct EventFile {
  Path path;
  /// For split.csv and /source.
  std::string name;
  /// False for a file that the user named itself.
  bool in_folder = false;
};

/// The file itself, or a folder's HDF5 files in order, without those that `predict` wrote.
/// Each is named by its file name. Throws InputError if there is none.
/// A folder with a .npy file that is named after a field of `reading` counts as one file.
std::vector<EventFile> list_event_files(const Path& data, const Reading& reading);

/// The same for each input, each file once. Where file names repeat, all are named by their paths.
std::vector<EventFile> list_input_files(const std::vector<Path>& inputs, const Reading& reading);

/// The files with an HDF5 suffix; or if there are none, those with HDF5 content or with the suffix
/// of MATLAB, netCDF, NumPy or PyTorch.
std::vector<Path> list_hdf5_files(const Path& folder);

std::vector<Path> paths_of(const std::vector<EventFile>& files);

}  // namespace fovea::diffusion
