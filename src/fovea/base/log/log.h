#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "fovea/base/files/files.h"

namespace fovea {

/// One line to standard error, and to the log file while one is open. Safe from any thread.
/// Control codes, which a name may hold, are escaped.
void log_info(std::string_view line);
void log_warning(std::string_view line);
/// Only to the log file: for what the terminal gets by another way.
void log_to_file(std::string_view line);
/// Silences all but log_from_any_rank(), in the processes of a group other than the first.
void mute_log(bool muted);
void log_from_any_rank(std::string_view line);

/// A line that the next one replaces on a terminal, and an ordinary line in a pipe.
void log_status(std::string_view line);
void clear_status();
bool log_is_terminal();

/// While `print` is set, it stands in for standard error. It may be called from any thread.
void redirect_log(std::function<void(const std::string&)> print, bool is_terminal);

/// Appends to `path` from now on, beginning with what was logged before. An empty one ends that.
void open_log_file(const Path& path);

}  // namespace fovea
