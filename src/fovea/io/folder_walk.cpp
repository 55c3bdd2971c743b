#include "fovea/io/folder_walk.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "fovea/base/text/text.h"

namespace fovea {
namespace {

struct SubFolder {
  Path path;
  bool is_link = false;
};

/// Adds the folder's files to `walk`, and gives its subfolders.
std::vector<SubFolder> read_entries(const Path& folder, FolderWalk& walk) {
  std::vector<SubFolder> children;
  std::error_code failure;
  std::filesystem::directory_iterator entry(folder, failure);
  for (; !failure && entry != std::filesystem::directory_iterator(); entry.increment(failure)) {
    // The entry knows its own type, so only a link costs a call to the file system.
    std::error_code broken;
    if (is_clutter(entry->path()) || entry->is_other(broken)) {
      continue;
    }
    if (broken) {
      walk.broken_links.push_back(entry->path());
    }
    if (entry->is_directory(broken)) {
      children.push_back({entry->path(), entry->is_symlink(broken)});
    } else {
      walk.files.push_back(entry->path());
    }
  }
  if (failure) {
    walk.unreadable[folder] = failure.message();
  }
  return children;
}

Path real_folder(const Path& folder) {
  std::error_code failure;
  const Path real = std::filesystem::canonical(folder, failure);
  return failure ? folder : real;
}

void read_tree(const Path& root, std::size_t most_files, FolderWalk& walk) {
  // A link to a folder above would bring in the other subsets, or the whole disk.
  std::set<Path> seen;
  for (Path above = real_folder(root); seen.insert(above).second;) {
    above = above.parent_path();
  }
  // Links wait until all folders that are reached without them have their names, and the nearest
  // goes first.
  std::set<std::tuple<bool, std::ptrdiff_t, Path>> pending;
  const auto enter = [&](const Path& folder) {
    for (const SubFolder& child : read_entries(folder, walk)) {
      pending.emplace(child.is_link, std::ranges::count(child.path.native(), '/'), child.path);
    }
  };
  enter(root);
  while (!pending.empty() && walk.files.size() < most_files) {
    const Path folder = std::get<Path>(pending.extract(pending.begin()).value());
    const bool is_new = seen.insert(real_folder(folder)).second;
    (is_new ? walk.folders : walk.repeats).push_back(folder);
    if (is_new) {
      enter(folder);
    }
  }
}

}  // namespace

bool is_clutter(const Path& path) {
  static const std::set<std::string> names = {
      "thumbs.db", "desktop.ini",  "__macosx", "lost+found",
      "@eadir",    "$recycle.bin", "#recycle", "system volume information"};
  const std::string name = lowercase(path.filename().native());
  return name.starts_with('.') || names.contains(name);
}

FolderWalk walk_folder(const Path& folder, Depth depth, std::size_t most_files) {
  FolderWalk walk;
  if (depth == Depth::recursive) {
    read_tree(folder, most_files, walk);
  } else {
    for (SubFolder& child : read_entries(folder, walk)) {
      walk.folders.push_back(std::move(child.path));
    }
  }
  for (std::vector<Path>* paths : {&walk.files, &walk.broken_links, &walk.folders, &walk.repeats}) {
    std::ranges::sort(*paths);
  }
  return walk;
}

}  // namespace fovea
