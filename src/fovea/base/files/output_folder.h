#pragma once

#include <set>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

struct OutputRules {
  /// Whether earlier outputs give way, also those that get no successor.
  bool overwrite = false;
  /// Whether the folder keeps a hidden list of its outputs, for a later `overwrite`.
  bool keeps_list = true;
  /// A pattern of names that are outputs without being listed.
  std::string own_names;
  /// A pattern of names that `overwrite` may replace where an earlier version kept no list.
  std::string unlisted_names;
};

/// A folder of outputs that appear together, at commit(). Until then they gather in a hidden folder
/// inside it, so a failure or a kill leaves earlier outputs as they were. It never replaces or
/// removes a file that Fovea did not write, and has one writer at a time.
class OutputFolder {
 public:
  /// Throws InputError if the folder cannot be written, or is in use.
  OutputFolder(const Path& path, OutputRules rules);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  /// What is written below this goes to the same place below the folder.
  const Path& staging() const { return staging_; }
  /// Where to write `name`. Unlike staging(), it refuses a name that is taken before commit() does.
  Path stage(const Path& name) const;
  /// Throws InputError if commit() would remove one of these.
  void spare(const std::vector<Path>& inputs) const;

  void commit();

 private:
  void take_stock();
  void require_free(const Path& name) const;
  void release() noexcept;

  Path path_;
  Path staging_;
  OutputRules rules_;
  /// The innermost folder on the way that was there before.
  Path existing_;
  int lock_ = -1;
  /// Earlier outputs, by their names below the folder: those that go, and those that stay.
  std::set<Path> replaced_;
  std::set<Path> kept_;
};

/// Throws InputError if a kill during an OutputFolder's commit() left only some files in `folder`.
void require_whole_output(const Path& folder);

}  // namespace fovea
