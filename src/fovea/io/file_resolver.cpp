#include "fovea/io/file_resolver.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "fovea/base/text/text.h"
#include "fovea/io/dicom/dicom_role.h"
#include "fovea/io/folder_walk.h"
#include "fovea/io/path_index.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxSearchedFiles = 5'000'000;

/// Files or folders, to be found by the ends of their paths below `root`.
class SearchedPaths {
 public:
  SearchedPaths(const Path& root, const std::vector<Path>& paths)
      : root_(root), below_(names_below(root, paths)), index_(below_) {}

  std::vector<Path> ending_in(const std::vector<std::string>& parts, bool may_have_moved) const {
    std::vector<std::size_t> found = index_.ending_in(parts);
    if (found.empty() && may_have_moved) {
      found = index_.moved_from(parts);
    }
    std::vector<Path> whole(found.size());
    std::ranges::transform(found, whole.begin(),
                           [&](std::size_t at) { return root_ / below_[at]; });
    return whole;
  }

 private:
  static std::vector<std::string> names_below(const Path& root, const std::vector<Path>& paths) {
    const std::size_t start = (root / "").native().size();
    std::vector<std::string> names(paths.size());
    std::ranges::transform(paths, names.begin(),
                           [&](const Path& path) { return path.native().substr(start); });
    return names;
  }

  Path root_;
  std::vector<std::string> below_;
  PathIndex index_;
};

struct FolderListing {
  FolderListing(const Path& listed, Depth depth)
      : FolderListing(listed.empty() ? "." : listed,
                      walk_folder(listed.empty() ? "." : listed, depth, kMaxSearchedFiles)) {}
  FolderListing(const Path& listed, const FolderWalk& walk)
      : files(listed, walk.files), folders(listed, walk.folders) {}

  SearchedPaths files;
  SearchedPaths folders;
};

bool is_absolute_anywhere(std::string_view path) {
  return path.starts_with('/') || path.starts_with("~/") || path.find(":/") != std::string::npos;
}

}  // namespace

class FileResolver::Index {
 public:
  explicit Index(Path root) : root_(std::move(root)) {}

  /// `written` has forward slashes.
  std::vector<Path> candidates(const std::string& written) {
    const std::vector<std::string> parts = path_parts(written);
    if (parts.empty()) {
      return {};
    }
    const Path folder = (root_ / written).parent_path();
    const FolderListing& named = folders_.try_emplace(folder, folder, Depth::direct).first->second;
    if (std::vector<Path> beside = named.files.ending_in({parts.back()}, false); !beside.empty()) {
      return beside;
    }
    if (is_series(root_ / written)) {
      return {root_ / written};
    }
    if (!tree_) {
      tree_.emplace(root_, Depth::recursive);
    }
    const bool may_have_moved = is_absolute_anywhere(written) || passes_through_root(parts);
    std::vector<Path> found = tree_->files.ending_in(parts, may_have_moved);
    if (found.empty()) {
      found = tree_->folders.ending_in(parts, may_have_moved);
      std::erase_if(found, [&](const Path& one) { return !is_series(one); });
    }
    return found;
  }

  /// The folder of an earlier cell that led to `file`, if it is not this cell's.
  std::optional<std::string> rival_folder(const Path& file, const std::string& written) {
    const std::string folder = Path(written).parent_path().string();
    if (!is_absolute_anywhere(written)) {
      return std::nullopt;
    }
    const std::string& first = origins_.try_emplace(file.string(), folder).first->second;
    return path_parts(first) == path_parts(folder) ? std::nullopt : std::optional(first);
  }

 private:
  // "data/images/a.png" in data/labels.csv: it was written from the folder above.
  bool passes_through_root(const std::vector<std::string>& parts) const {
    const std::vector<std::string> own = path_parts(absolute_path(root_ / ".").string());
    return !own.empty() && std::find(parts.begin(), parts.end() - 1, own.back()) != parts.end() - 1;
  }

  bool is_series(const Path& folder) {
    std::error_code ignored;
    if (!fs::is_directory(folder, ignored)) {
      return false;
    }
    const auto [known, is_new] = series_.try_emplace(folder);
    if (is_new) {
      known->second =
          std::ranges::any_of(walk_folder(folder, Depth::recursive).files, has_dicom_content);
    }
    return known->second;
  }

  Path root_;
  std::map<Path, bool> series_;
  std::map<Path, FolderListing> folders_;
  std::optional<FolderListing> tree_;
  std::unordered_map<std::string, std::string> origins_;
};

FileResolver::FileResolver(Path root)
    : root_(std::move(root)), index_(std::make_unique<Index>(root_)) {}

FileResolver::~FileResolver() = default;

ResolvedFile FileResolver::resolve(std::string_view cell) {
  if (cell.empty()) {
    return {.problem = "the cell is empty; expected the name of a file"};
  }
  std::string written(cell);
  std::ranges::replace(written, '\\', '/');
  while (written.size() > 1 && written.ends_with('/')) {
    written.pop_back();
  }
  for (const Path& path : {root_ / cell, root_ / written, root_ / compose_accents(written),
                           root_ / unescaped_bytes(cell)}) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored)) {
      return {.path = path};
    }
  }
  const std::vector<Path> found = index_->candidates(written);
  if (std::error_code ignored; found.empty() && fs::is_directory(root_ / written, ignored)) {
    return {.problem =
                fmt::format("'{}' is a folder without DICOM files; expected an image's file, or "
                            "the folder of one DICOM series",
                            cell)};
  }
  if (found.empty()) {
    return {.problem =
                fmt::format("no file '{}' in {}", cell, root_.empty() ? "." : root_.string())};
  }
  if (found.size() > 1) {
    return {.problem = fmt::format("'{}' fits both {} and {}; write its whole path", cell,
                                   found[0].string(), found[1].string())};
  }
  if (const auto rival = index_->rival_folder(found.front(), written)) {
    return {.problem = fmt::format("'{}' and a file of that name in '{}' would both be {}", cell,
                                   *rival, found.front().string())};
  }
  return {.path = found.front()};
}

}  // namespace fovea
