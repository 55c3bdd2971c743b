#include "fovea/base/files/permissions.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace fovea {
namespace {

constexpr const char* kAccessListAttribute = "system.posix_acl_access";

std::mutex removed_files_mutex;
std::map<Path, Permissions> removed_files;

std::string access_list_of(const Path& path) {
  const auto read = [&](std::string& list) {
    return std::max<ssize_t>(
        ::getxattr(path.c_str(), kAccessListAttribute, list.data(), list.size()), 0);
  };
  // With no room, the call gives the size.
  std::string list;
  list.resize(read(list));
  list.resize(list.empty() ? 0 : read(list));
  return list;
}

}  // namespace

std::optional<Permissions> permissions_of(const Path& path) {
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0) {
    return Permissions{status.st_mode & ACCESSPERMS, status.st_uid, status.st_gid,
                       access_list_of(path)};
  }
  const std::scoped_lock lock(removed_files_mutex);
  const auto removed = removed_files.find(absolute_path(path));
  return removed == removed_files.end() ? std::nullopt : std::optional(removed->second);
}

void set_permissions(int descriptor, const Permissions& permissions) {
  const bool keeps_group = ::fchown(descriptor, permissions.owner, permissions.group) == 0 ||
                           ::fchown(descriptor, static_cast<uid_t>(-1), permissions.group) == 0;
  if (const std::string& list = permissions.access_list; list.empty()) {
    // The folder may have handed one down.
    ::fremovexattr(descriptor, kAccessListAttribute);
  } else {
    ::fsetxattr(descriptor, kAccessListAttribute, list.data(), list.size(), 0);
  }
  const mode_t group_as_others =
      (permissions.mode & ~mode_t{S_IRWXG}) | ((permissions.mode & S_IRWXO) << 3U);
  ::fchmod(descriptor, keeps_group ? permissions.mode : group_as_others);
}

void remove_until_replaced(const Path& path) {
  if (const std::optional<Permissions> permissions = permissions_of(path)) {
    const std::scoped_lock lock(removed_files_mutex);
    removed_files[absolute_path(path)] = *permissions;
  }
  std::filesystem::remove(path);
}

}  // namespace fovea
