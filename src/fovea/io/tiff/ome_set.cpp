#include "fovea/io/tiff/ome_set.h"

#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/io/tiff/tiff_file.h"

namespace fovea {
namespace {

struct OmeSet {
  OmeDocument document;
  /// By the names and the UUIDs of the files, the images that they have a part in.
  std::map<std::string, std::set<std::size_t>> images_of;
  std::set<std::string> names;
};

/// `holder` is the name of the file that the document is from.
OmeSet index_ome_set(OmeDocument document, const std::string& holder) {
  OmeSet set{.document = std::move(document)};
  for (std::size_t image = 0; image < set.document.images.size(); ++image) {
    for (OmeRun& run : set.document.images[image].runs) {
      if (run.file.empty() || (!run.uuid.empty() && run.uuid == set.document.uuid)) {
        run.file = holder;
      }
      set.names.insert(run.file);
      set.images_of[run.file].insert(image);
      if (!run.uuid.empty()) {
        set.images_of[run.uuid].insert(image);
      }
    }
  }
  return set;
}

/// The last one is kept, as each of a plate's thousands of files refers to it.
const OmeSet& ome_set_described_by(const Path& path) {
  thread_local std::string kept_version;
  thread_local OmeSet kept;
  std::error_code ignored;
  const std::string version = fmt::format(
      "{} {} {}", absolute_path(path).string(), std::filesystem::file_size(path, ignored),
      static_cast<std::int64_t>(
          std::filesystem::last_write_time(path, ignored).time_since_epoch().count()));
  if (version != kept_version) {
    try {
      const std::string start = read_file_start(path, 2);
      const std::string text =
          start == "II" || start == "MM" ? TiffFile(path).description() : read_file(path);
      kept = index_ome_set(read_ome_xml(text), path.filename().string());
      kept_version = version;
    } catch (const InputError& error) {
      throw InputError("{}, which describes it: {}", path.filename().string(), error.what());
    }
  }
  return kept;
}

std::vector<OmeImage> ome_images_of(const OmeSet& set, const std::string& name,
                                    const std::string& uuid) {
  auto found = set.images_of.find(uuid);
  found = found == set.images_of.end() ? set.images_of.find(name) : found;
  if (found == set.images_of.end()) {
    throw InputError(
        "its OME description names no plane in this file; give the files of the set their first "
        "names again");
  }
  std::vector<OmeImage> images;
  for (const std::size_t image : found->second) {
    for (OmeRun& run : images.emplace_back(set.document.images[image]).runs) {
      if (!uuid.empty() && run.uuid == uuid) {
        run.file = name;
      }
    }
  }
  return images;
}

}  // namespace

std::vector<OmeImage> ome_images_in(const Path& path, std::string_view description) {
  OmeDocument own = read_ome_xml(description);
  const std::string name = path.filename().string();
  const std::string uuid = own.uuid;
  if (own.images.empty()) {
    return own.metadata_file.empty()
               ? std::vector<OmeImage>()
               : ome_images_of(ome_set_described_by(ome_file_beside(path, own.metadata_file)), name,
                               uuid);
  }
  OmeSet set = index_ome_set(std::move(own), name);
  if (set.names.size() > 1) {
    return ome_images_of(set, name, uuid);
  }
  // A single file, which may have been renamed.
  for (OmeImage& image : set.document.images) {
    for (OmeRun& run : image.runs) {
      run.file = name;
    }
  }
  return std::move(set.document.images);
}

Path ome_file_beside(const Path& path, const std::string& name) {
  if (name.find('/') != std::string::npos) {
    throw InputError(
        "unsupported OME-TIFF: its description names '{}'; expected all files in one folder", name);
  }
  Path file = path.parent_path() / name;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) {
    throw InputError(
        "it is one of a set of OME-TIFF files, and '{}' is not in its folder; keep the set "
        "together, under its first names",
        name);
  }
  return file;
}

}  // namespace fovea
