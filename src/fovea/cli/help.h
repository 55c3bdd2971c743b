#pragma once

#include <string>

#include "fovea/base/options.h"

namespace fovea {

/// Every option under its heading, with its allowed values and its default.
std::string options_help(const OptionSet& options);

/// `term`, then `text` wrapped in a column beside it.
std::string help_row(const std::string& term, const std::string& text);

}  // namespace fovea
