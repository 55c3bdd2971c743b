#pragma once

#include "fovea/base/files/files.h"

namespace fovea {

/// Both take the cause from errno. A file that cannot be read is an InputError.
[[noreturn]] void fail_to_read(const Path& path);
[[noreturn]] void fail_to_write(const Path& path);

}  // namespace fovea
