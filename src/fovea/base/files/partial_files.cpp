#include "fovea/base/files/partial_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <random>
#include <vector>

#include "fovea/base/files/checksum.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

// A name is .TARGET-HOST-PROCESS-START-COUNT.partial, or from earlier versions .TARGET.partial.
constexpr std::string_view kPartialSuffix = ".partial";

const std::string& host_mark() {
  static const std::string mark = checksum_text(checksum(host_name()));
  return mark;
}

// In a container, every start of a program may have the same process number.
const std::string& start_mark() {
  static const std::string mark = fmt::format("{:x}", std::random_device()());
  return mark;
}

std::string name_start_for(const Path& target) {
  return fmt::format(".{}-{}-", checksum_text(checksum(target.filename().string())), host_mark());
}

}  // namespace

Path new_partial_path(const Path& target) {
  static std::atomic<std::uint64_t> count = 0;
  return target.parent_path() / fmt::format("{}{}-{}-{}{}", name_start_for(target), ::getpid(),
                                            start_mark(), count++, kPartialSuffix);
}

bool is_partial_file(const Path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') && name.ends_with(kPartialSuffix) &&
         name.find_first_not_of("0123456789abcdef", 1) == 1 + kChecksumDigits;
}

bool has_live_writer(const Path& partial) {
  const std::vector<std::string> parts = split(partial.filename().string(), '-');
  if (parts.size() != 5 || parts[1] != host_mark()) {
    return false;
  }
  const auto process = static_cast<pid_t>(parse_integer(parts[2]).value_or(0));
  if (process == ::getpid()) {
    return parts[3] == start_mark();
  }
  return process > 0 && (::kill(process, 0) == 0 || errno == EPERM);
}

void remove_abandoned_partial_files(const Path& target) {
  const std::string start = name_start_for(target);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(target.parent_path(), ignored)) {
    const Path& path = entry.path();
    if (path.filename().native().starts_with(start) && is_partial_file(path) &&
        !has_live_writer(path)) {
      std::filesystem::remove(path, ignored);
    }
  }
}

}  // namespace fovea
