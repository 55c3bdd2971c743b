#pragma once

#include <string_view>

#include "fovea/base/files/files.h"

namespace fovea {

/// A file and not the folder itself, because NFS locks only what is open for writing.
inline constexpr const char* kLockName = ".fovea-lock";

/// Makes the folder if need be, and locks it until unlock_folder() gets the result, or the process
/// ends. If another holds it, the InputError says that `what` is in use, and by whom.
int lock_folder(const Path& folder, std::string_view what);
/// Passes over a negative `lock`.
void unlock_folder(int lock);

/// Throws if `path` lies in a folder that this process locked, and that has since been moved,
/// removed or replaced: what is there now belongs to someone else. Each write asks this.
void require_folder_still_ours(const Path& path);

}  // namespace fovea
