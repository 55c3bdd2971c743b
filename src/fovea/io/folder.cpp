#include "fovea/io/folder.h"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>

#include "fovea/base/error.h"
#include "fovea/base/files/output_folder.h"
#include "fovea/base/text.h"
#include "fovea/io/image/image.h"

namespace fovea {
namespace {

using Spellings = std::initializer_list<std::string_view>;

bool is_spelt(const Path& name, Spellings spellings) {
  return std::ranges::find(spellings, lowercase(name.string())) != spellings.end();
}

struct FolderContent {
  std::vector<Path> files;
  std::vector<Path> folders;
};

FolderContent read_folder_content(const Path& folder) {
  require_whole_output(folder);
  FolderContent content;
  std::error_code failure;
  std::filesystem::directory_iterator entry(folder, failure);
  for (; !failure && entry != std::filesystem::directory_iterator(); entry.increment(failure)) {
    std::error_code broken_link;
    if (is_clutter(entry->path()) || entry->is_other(broken_link)) {
      continue;
    }
    (entry->is_directory(broken_link) ? content.folders : content.files).push_back(entry->path());
  }
  if (failure) {
    throw InputError("{}: cannot read the folder: {}", folder.string(), failure.message());
  }
  std::ranges::sort(content.folders);
  return content;
}

/// `above` holds the folders on the way here, so that a link back to one is not followed.
void gather_files(const Path& folder, std::set<Path>& above, std::vector<Path>& files) {
  const FolderContent content = read_folder_content(folder);
  const auto [place, is_new] = above.insert(std::filesystem::canonical(folder));
  if (!is_new) {
    return;
  }
  files.insert(files.end(), content.files.begin(), content.files.end());
  for (const Path& child : content.folders) {
    gather_files(child, above, files);
  }
  above.erase(place);
}

std::optional<Path> find_subset_folder(const std::vector<Path>& folders, Spellings spellings) {
  std::optional<Path> found;
  for (const Path& folder : folders) {
    if (!is_spelt(folder.filename(), spellings)) {
      continue;
    }
    if (found) {
      throw InputError("{} and {} name the same subset; keep one of them", found->string(),
                       folder.string());
    }
    found = folder;
  }
  return found;
}

}  // namespace

bool is_clutter(const Path& path) {
  const Path name = path.filename();
  return name.native().starts_with('.') || is_spelt(name, {"thumbs.db", "desktop.ini", "__macosx"});
}

std::vector<Path> list_files(const Path& folder, Depth depth) {
  std::vector<Path> files;
  if (depth == Depth::direct) {
    files = read_folder_content(folder).files;
  } else {
    std::set<Path> above;
    gather_files(folder, above, files);
  }
  std::ranges::sort(files);
  return files;
}

std::vector<Path> list_folders(const Path& folder) { return read_folder_content(folder).folders; }

Path child_folder(const Path& folder, const std::vector<std::string>& names) {
  const std::vector<Path> children = list_folders(folder);
  for (const std::string& name : names) {
    for (const Path& child : children) {
      if (lowercase(child.filename().string()) == lowercase(name)) {
        return child;
      }
    }
  }
  return {};
}

bool has_image_suffix(const Path& path) {
  // The last three are not read, but passing over them would shrink a data set without a word.
  return is_spelt(path.extension(),
                  {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".dcm",
                   ".dicom", ".ima", ".gif", ".webp", ".heic", ".avif"});
}

std::string without_image_suffix(const Path& path) {
  const std::string& text = path.native();
  return has_image_suffix(path) ? text.substr(0, text.rfind('.')) : text;
}

std::vector<Path> list_images(const Path& folder, Depth depth) {
  std::vector<Path> files = list_files(folder, depth);
  std::erase_if(files, [](const Path& file) {
    // A DICOMDIR is in DICOM's format, but it is the index of a disc.
    return (!has_image_suffix(file) &&
            (is_spelt(file.filename(), {"dicomdir"}) || !has_image_content(file))) ||
           !image_file_role(file).other_kind.empty();
  });
  return files;
}

std::vector<Path> collect_images(const std::vector<Path>& inputs) {
  std::vector<Path> images;
  std::vector<std::string> faults;
  std::set<Path> seen;
  for (const Path& input : inputs) {
    std::error_code ignored;
    if (!std::filesystem::exists(input, ignored)) {
      faults.push_back(fmt::format("{}: no such file or folder", input.string()));
      continue;
    }
    const std::vector<Path> found =
        std::filesystem::is_directory(input, ignored) ? list_images(input) : std::vector{input};
    if (found.empty()) {
      faults.push_back(fmt::format("{}: the folder holds no PNG, JPEG, TIFF, BMP or DICOM image",
                                   input.string()));
    }
    std::ranges::copy_if(found, std::back_inserter(images), [&](const Path& image) {
      return seen.insert(absolute_path(image)).second;
    });
  }
  if (!faults.empty()) {
    throw InputError(join(faults, "\n"));
  }
  return images;
}

std::optional<SplitFolders> find_split_folders(const Path& folder) {
  const std::vector<Path> folders = list_folders(folder);
  const std::optional<Path> train = find_subset_folder(folders, {"train", "training"});
  if (!train) {
    return std::nullopt;
  }
  return SplitFolders{*train, find_subset_folder(folders, {"val", "valid", "validation"}),
                      find_subset_folder(folders, {"test", "testing"})};
}

}  // namespace fovea
