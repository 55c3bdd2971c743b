#pragma once

#include "fovea/base/files/files.h"

namespace fovea {

/// Both take the cause from errno. A file that cannot be read is an InputError.
[[noreturn]] void fail_to_read(const Path& path);
[[noreturn]] void fail_to_write(const Path& path);
/// After a library has failed to write, whose own text may lack the cause that errno has.
void fail_if_disk_failed(const Path& path);

}  // namespace fovea
