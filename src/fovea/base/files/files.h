#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

using Path = std::filesystem::path;

/// A file that is written aside, then synced and renamed by commit(). Until then the old content
/// stays whole, and a failure leaves nothing behind. Missing folders are made.
class DurableFile {
 public:
  explicit DurableFile(const Path& path);
  DurableFile(const DurableFile&) = delete;
  DurableFile& operator=(const DurableFile&) = delete;
  ~DurableFile();

  void write(std::string_view bytes);
  void commit();
  /// For libraries that insist on opening the file themselves, in place of write().
  const Path& partial_path() const { return partial_path_; }

 private:
  Path path_;
  Path partial_path_;
  int descriptor_ = -1;
  bool committed_ = false;
};

void write_file(const Path& path, std::string_view bytes);

/// Adds to the end of a log. With `sync` the bytes are on the disk when it returns.
void append_to_file(const Path& path, std::string_view bytes, bool sync);

/// Whether this is what a DurableFile leaves when its process is killed.
bool is_partial_file(const Path& path);

/// Throws InputError, with the path and the cause, if the file cannot be read.
std::string read_file(const Path& path);

/// At most the first `count` bytes, to tell a format by its content.
std::string read_file_start(const Path& path, std::size_t count);

void make_folder(const Path& path);

/// Absolute, and without `.`, `..` or a closing slash.
Path absolute_path(const Path& path);

/// Users' text as one portable path component, which cannot leave its folder.
std::string safe_file_name(std::string_view text);

/// Gives safe file names that differ even where letter case does not count: "a", "a-2", "a-3".
class UniqueNames {
 public:
  std::string claim(std::string_view text);

 private:
  std::set<std::string> taken_;
};

/// The way from `folder` to `path`, by their names alone; empty unless `path` is or lies in it.
Path path_below(const Path& path, const Path& folder);
/// Its way from the first of `folders` that holds it, or else its own name.
Path name_below_any(const Path& file, const std::vector<Path>& folders);
/// Whether `path` is or lies in `folder`, with links followed.
bool lies_within(const Path& path, const Path& folder);

/// Whether nothing is there yet, or an empty folder.
bool is_free_folder(const Path& path);

/// A read-only view of a whole file, paged in on demand.
class MappedFile {
 public:
  explicit MappedFile(const Path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(data_), size_}; }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace fovea
