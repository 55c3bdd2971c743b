// What a path must be for Fovea to write there.
#pragma once

#include "fovea/base/files/files.h"

namespace fovea {

/// Where the content of the file `path` goes: absolute, and at the end of its symbolic links.
/// Throws InputError for a folder, a pipe, a device, or a stream such as /dev/stdout.
Path write_target(const Path& path);

/// Throws InputError unless a file or a folder can be written at `path`, or in it if it is a
/// folder. It makes nothing, so it can come before the work.
void require_writable(const Path& path);

/// For an output that was not there when the work began. If another process has written it
/// meanwhile, DurableFile::commit() fails through require_replaceable().
void forbid_replacing(const Path& path);
void require_replaceable(const Path& target);

}  // namespace fovea
