#include "fovea/tasks/diffusion/data/event_files.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/folder.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/tasks/diffusion/sampling/samples_file.h"

namespace fovea::diffusion {
namespace {

bool has_hdf5_suffix(const Path& path) {
  const std::string suffix = lowercase(path.extension().string());
  return suffix == ".h5" || suffix == ".hdf5" || suffix == ".hdf" || suffix == ".he5";
}

bool may_hold_events(const Path& path) {
  const std::string suffix = lowercase(path.extension().string());
  return suffix == ".mat" || suffix == ".nc" || suffix == ".nc4" || has_tensor_suffix(path) ||
         is_hdf5_file(path);
}

}  // namespace

std::vector<Path> list_hdf5_files(const Path& folder) {
  std::vector<Path> paths = list_files(folder);
  const auto counts =
      std::ranges::any_of(paths, has_hdf5_suffix) ? has_hdf5_suffix : may_hold_events;
  return samples_among(std::move(paths), counts);
}

std::vector<EventFile> list_event_files(const Path& data, const Reading& reading) {
  if (!std::filesystem::exists(data)) {
    throw InputError("{}: no such file or folder", data.string());
  }
  if (!std::filesystem::is_directory(data)) {
    return {{data, data.filename().string()}};
  }
  for (const std::string& name :
       field_names(fmt::format("{},{},x", reading.condition, reading.target))) {
    if (std::error_code absent;
        !name.empty() && std::filesystem::exists(data / (name + ".npy"), absent)) {
      return {{data, absolute_path(data).filename().string()}};
    }
  }
  std::vector<EventFile> files;
  for (const Path& path : list_hdf5_files(data)) {
    if (!samples_file_job(path)) {
      files.push_back({path, path.filename().string(), true});
    }
  }
  if (files.empty()) {
    std::vector<std::string> below;
    for (const Path& folder : list_folders(data)) {
      below.push_back(folder.filename().string());
    }
    throw InputError(
        "{}: no HDF5 events; expected a flat folder of .h5, .npz or .pt files, or one file{}",
        data.string(), below.empty() ? "" : " (its subfolders are " + join_first(below, 5) + ")");
  }
  return files;
}

std::vector<EventFile> list_input_files(const std::vector<Path>& inputs, const Reading& reading) {
  std::vector<EventFile> files;
  std::set<Path> paths;
  std::set<std::string> names;
  for (const Path& input : inputs) {
    for (EventFile& file : list_event_files(input, reading)) {
      if (paths.insert(absolute_path(file.path)).second) {
        names.insert(file.name);
        files.push_back(std::move(file));
      }
    }
  }
  if (names.size() < files.size()) {
    for (EventFile& file : files) {
      file.name = file.path.string();
    }
  }
  return files;
}

std::vector<Path> paths_of(const std::vector<EventFile>& files) {
  std::vector<Path> paths(files.size());
  std::ranges::transform(files, paths.begin(), &EventFile::path);
  return paths;
}

}  // namespace fovea::diffusion
