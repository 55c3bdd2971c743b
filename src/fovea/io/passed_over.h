#pragma once

#include <map>
#include <set>
#include <string>

#include "fovea/base/files/files.h"

namespace fovea {

/// While one lives, the listings of io/folder.h on its thread note in it what they leave out. So
/// whoever asks a task for its samples hears of that, however many folders the task looks into.
class PassedOver {
 public:
  PassedOver();
  PassedOver(const PassedOver&) = delete;
  PassedOver& operator=(const PassedOver&) = delete;
  ~PassedOver();

  /// The newest that lives on this thread, or null.
  static PassedOver* current();

  /// Of no kind that is read, and no companions of data.
  std::set<Path> files;
  /// By ImageFileRole::other_kind.
  std::map<std::string, std::set<Path>> other_kinds;
  /// The folders beside `train`, `val` and `test`, which another listing may yet read.
  std::set<Path> beside_subsets;
  /// Links to folders that are read under another name, or that lie above.
  std::set<Path> repeats;
  /// Broken links that may have led to samples.
  std::set<Path> broken_links;
  /// Subfolders, with the cause.
  std::map<Path, std::string> unreadable;

 private:
  PassedOver* outer_;
};

/// By its name: a label file, a table, a note, a script or a sidecar. Data sets have those beside
/// their samples, so nobody misses them there.
bool is_companion_file(const Path& file);

}  // namespace fovea
