#include "fovea/io/folder.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/files/output_folder.h"
#include "fovea/base/text/text.h"
#include "fovea/io/image/image.h"
#include "fovea/io/passed_over.h"

namespace fovea {
namespace {

using Spellings = std::initializer_list<std::string_view>;

bool is_spelt(const Path& name, Spellings spellings) {
  return std::ranges::find(spellings, lowercase(name.string())) != spellings.end();
}

FolderWalk checked_walk(const Path& folder, Depth depth) {
  require_whole_output(folder);
  FolderWalk walk = walk_folder(folder, depth);
  if (depth == Depth::recursive) {
    std::ranges::for_each(walk.folders, require_whole_output);
  }
  PassedOver* const passed = PassedOver::current();
  for (const auto& [unread, cause] : walk.unreadable) {
    if (passed == nullptr || unread == folder) {
      throw InputError("{}: cannot read the folder: {}", unread.string(), cause);
    }
    passed->unreadable[unread] = cause;
  }
  if (passed != nullptr) {
    passed->repeats.insert(walk.repeats.begin(), walk.repeats.end());
  }
  return walk;
}

/// Nothing shows what a broken link led to, so it may have been a whole folder of samples.
void note_unused_file(const Path& file) {
  PassedOver* const passed = PassedOver::current();
  if (passed != nullptr && !is_companion_file(file)) {
    std::error_code broken;
    (std::filesystem::exists(file, broken) ? passed->files : passed->broken_links).insert(file);
  }
}

/// Those with one of these names, which are in lower case. A broken link of that name is noted.
std::vector<Path> subfolders_called(const FolderWalk& walk, const std::vector<std::string>& names) {
  const auto is_called = [&](const Path& path) {
    return std::ranges::count(names, lowercase(path.filename().string())) > 0;
  };
  for (const Path& link : walk.broken_links) {
    if (is_called(link)) {
      note_unused_file(link);
    }
  }
  std::vector<Path> found;
  std::ranges::copy_if(walk.folders, std::back_inserter(found), is_called);
  return found;
}

std::optional<Path> find_subset_folder(const FolderWalk& walk,
                                       const std::vector<std::string>& names) {
  const std::vector<Path> found = subfolders_called(walk, names);
  if (found.size() > 1) {
    throw InputError("{} and {} name the same subset; keep one of them", found[0].string(),
                     found[1].string());
  }
  return found.empty() ? std::nullopt : std::optional(found.front());
}

struct FileLook {
  bool is_image = false;
  ImageFileRole role;
};

/// Opens the file only where its name leaves a doubt.
FileLook look_at_file(const Path& file) {
  if (has_plain_image_suffix(file)) {
    return {true};
  }
  // The index of a disc is in DICOM's format, and GDAL's overviews and masks are in TIFF's.
  if (!has_image_suffix(file) &&
      (is_spelt(file.filename(), {"dicomdir"}) || is_spelt(file.extension(), {".ovr", ".msk"}) ||
       !has_image_content(file))) {
    return {};
  }
  return {true, image_file_role(file)};
}

/// The parts of other images are in none of these.
struct SortedFiles {
  std::vector<Path> images;
  std::vector<std::pair<Path, std::string>> other_kinds;
  std::vector<Path> unknown;
};

SortedFiles sort_out_files(const std::vector<Path>& files) {
  // In blocks, as each file of a set may name all the others, which then need no look.
  constexpr std::int64_t kBlock = 256;
  std::vector<FileLook> looks(files.size());
  std::set<Path> parts;
  const auto is_part = [&](const Path& file) {
    return !parts.empty() && parts.contains(absolute_path(file));
  };
  for (std::int64_t first = 0; first < std::ssize(files); first += kBlock) {
    const std::int64_t end = std::min<std::int64_t>(first + kBlock, std::ssize(files));
    at::parallel_for(first, end, 32, [&](std::int64_t from, std::int64_t to) {
      for (std::int64_t index = from; index < to; ++index) {
        looks[index] = is_part(files[index]) ? FileLook() : look_at_file(files[index]);
      }
    });
    for (std::int64_t index = first; index < end; ++index) {
      const std::vector<Path> own = std::exchange(looks[index].role.parts, {});
      if (!own.empty() && !is_part(files[index])) {
        std::ranges::transform(own, std::inserter(parts, parts.end()), absolute_path);
        parts.erase(absolute_path(files[index]));
      }
    }
  }
  SortedFiles sorted;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (is_part(files[index])) {
      continue;
    }
    if (const std::string& kind = looks[index].role.other_kind; !kind.empty()) {
      sorted.other_kinds.emplace_back(files[index], kind);
    } else {
      (looks[index].is_image ? sorted.images : sorted.unknown).push_back(files[index]);
    }
  }
  return sorted;
}

void note_other_kinds(const SortedFiles& sorted) {
  if (PassedOver* const passed = PassedOver::current()) {
    for (const auto& [file, kind] : sorted.other_kinds) {
      passed->other_kinds[kind].insert(file);
    }
  }
}

/// A shell's `*` names the parts of images too. A file of no known kind is for its reader to
/// refuse.
std::set<Path> images_among_named(std::vector<Path> inputs) {
  std::error_code ignored;
  std::erase_if(inputs,
                [&](const Path& one) { return std::filesystem::is_directory(one, ignored); });
  const SortedFiles sorted = sort_out_files(inputs);
  note_other_kinds(sorted);
  std::set<Path> kept(sorted.images.begin(), sorted.images.end());
  kept.insert(sorted.unknown.begin(), sorted.unknown.end());
  return kept;
}

}  // namespace

std::vector<Path> list_files(const Path& folder, Depth depth) {
  FolderWalk walk = checked_walk(folder, depth);
  for (const Path& link : walk.broken_links) {
    // A folder of label files, most likely.
    if (depth == Depth::recursive && !link.has_extension()) {
      note_unused_file(link);
    }
  }
  return std::move(walk.files);
}

std::vector<Path> list_folders(const Path& folder) {
  return checked_walk(folder, Depth::direct).folders;
}

std::vector<Path> samples_among(std::vector<Path> files,
                                const std::function<bool(const Path&)>& is_sample) {
  const auto rest = std::ranges::stable_partition(files, is_sample);
  std::ranges::for_each(rest, note_unused_file);
  files.erase(rest.begin(), rest.end());
  return files;
}

Path child_folder(const Path& folder, const std::vector<std::string>& names) {
  const FolderWalk walk = checked_walk(folder, Depth::direct);
  for (const std::string& name : names) {
    if (const std::vector<Path> found = subfolders_called(walk, {lowercase(name)});
        !found.empty()) {
      return found.front();
    }
  }
  return {};
}

std::vector<Path> list_images(const Path& folder, Depth depth) {
  SortedFiles sorted = sort_out_files(checked_walk(folder, depth).files);
  note_other_kinds(sorted);
  std::ranges::for_each(sorted.unknown, note_unused_file);
  return std::move(sorted.images);
}

std::vector<Path> collect_images(const std::vector<Path>& inputs) {
  const std::set<Path> named = images_among_named(inputs);
  std::vector<Path> images;
  std::vector<std::string> faults;
  std::set<Path> seen;
  for (const Path& input : inputs) {
    std::error_code ignored;
    std::vector<Path> found;
    if (!std::filesystem::exists(input, ignored)) {
      faults.push_back(fmt::format("{}: no such file or folder", input.string()));
    } else if (std::filesystem::is_directory(input, ignored)) {
      found = list_images(input);
      if (found.empty()) {
        faults.push_back(
            fmt::format("{}: the folder holds no {} image", input.string(), kImageFormatNames));
      }
    } else if (named.contains(input) || inputs.size() == 1) {
      found = {input};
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
  const FolderWalk walk = checked_walk(folder, Depth::direct);
  const std::optional<Path> train = find_subset_folder(walk, {"train", "training"});
  if (!train) {
    return std::nullopt;
  }
  SplitFolders subsets{*train, find_subset_folder(walk, {"val", "valid", "validation"}),
                       find_subset_folder(walk, {"test", "testing"})};
  PassedOver* const passed = PassedOver::current();
  for (const Path& other : walk.folders) {
    if (passed != nullptr && other != *train && other != subsets.val && other != subsets.test) {
      passed->beside_subsets.insert(other);
    }
  }
  return subsets;
}

}  // namespace fovea
