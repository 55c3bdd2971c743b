#include "fovea/base/files/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace fovea {

Descriptor::Descriptor(const Path& path, int flags)
    : value_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}

Descriptor::~Descriptor() {
  if (value_ >= 0) {
    ::close(value_);
  }
}

void sync_folder(const Path& folder) { ::fsync(Descriptor(folder, O_RDONLY | O_DIRECTORY).get()); }

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0 && errno == EBADF) {
      // It gets the lowest free number.
      ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

}  // namespace fovea
