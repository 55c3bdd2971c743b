// The variables of Hugging Face's own tools, read as they read them.
#pragma once

#include <string>

#include "fovea/base/files/files.h"

namespace fovea {

/// Without a closing slash.
std::string hub_endpoint();
Path hub_cache();

/// Empty if there is none, or if it must not be sent.
std::string hub_token();
bool hub_token_is_disabled();

/// The name of the variable that forbids going online; empty if none does.
std::string hub_offline_variable();

/// The seconds that `variable` gives.
long hub_timeout(const char* variable);

}  // namespace fovea
