#pragma once

#include <string>
#include <vector>

namespace fovea {

/// Runs `fovea` with these arguments, and gives its exit status.
int run_program(const std::vector<std::string>& arguments);

}  // namespace fovea
