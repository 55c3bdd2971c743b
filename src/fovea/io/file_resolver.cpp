#include "fovea/io/file_resolver.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "fovea/base/text.h"
#include "fovea/io/path_index.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxSearchedFiles = 5'000'000;

// Paths relative to `root`. Hidden entries are passed over, and each linked folder is seen once.
std::vector<std::string> searchable_files(const Path& root, bool recursive) {
  std::vector<std::string> files;
  std::error_code failure;
  std::set<Path> visited;
  for (std::vector<Path> pending = {""}; !pending.empty() && files.size() < kMaxSearchedFiles;) {
    const Path folder = std::move(pending.back());
    pending.pop_back();
    if (!visited.insert(fs::canonical(root / folder, failure)).second) {
      continue;
    }
    for (fs::directory_iterator entry(root / folder, failure); entry != fs::directory_iterator();
         entry.increment(failure)) {
      const std::string name = entry->path().filename().string();
      if (name.starts_with('.') || name == "__MACOSX") {
        continue;
      }
      if (!entry->is_directory(failure)) {
        files.push_back((folder / name).string());
      } else if (recursive) {
        pending.push_back(folder / name);
      }
    }
  }
  std::ranges::sort(files);
  return files;
}

struct FolderListing {
  FolderListing(const Path& listed, bool recursive)
      : folder(listed),
        files(searchable_files(listed.empty() ? "." : listed, recursive)),
        index(files) {}

  std::vector<Path> paths(const std::vector<std::size_t>& found) const {
    std::vector<Path> whole(found.size());
    std::ranges::transform(found, whole.begin(),
                           [&](std::size_t at) { return folder / files[at]; });
    return whole;
  }

  Path folder;
  std::vector<std::string> files;
  PathIndex index;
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
    const FolderListing& named = folders_.try_emplace(folder, folder, false).first->second;
    const std::vector<std::size_t> beside = named.index.ending_in({parts.back()});
    if (!beside.empty()) {
      return named.paths(beside);
    }
    if (!tree_) {
      tree_.emplace(root_, true);
    }
    std::vector<std::size_t> found = tree_->index.ending_in(parts);
    if (found.empty() && (is_absolute_anywhere(written) || passes_through_root(parts))) {
      found = tree_->index.moved_from(parts);
    }
    return tree_->paths(found);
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

  Path root_;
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
  for (const Path& path : {root_ / cell, root_ / written}) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored)) {
      return {.path = path};
    }
  }
  const std::vector<Path> found = index_->candidates(written);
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
