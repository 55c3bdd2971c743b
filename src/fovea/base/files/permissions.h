#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "fovea/base/files/files.h"

namespace fovea {

/// Who may read and write a file.
struct Permissions {
  mode_t mode = 0;
  uid_t owner = 0;
  gid_t group = 0;
  /// As the kernel stores it; empty without one.
  std::string access_list;

  bool operator==(const Permissions&) const = default;
};

/// Those of the file at `path`, or of the one that remove_until_replaced() took from there.
std::optional<Permissions> permissions_of(const Path& path);

/// As far as the file system and this user's rights allow, and never opening it to another group.
void set_permissions(int descriptor, const Permissions& permissions);

/// Removes a file. One that this process later writes in its place gets its permissions.
void remove_until_replaced(const Path& path);

}  // namespace fovea
