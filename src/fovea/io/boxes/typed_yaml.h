// YAML as people type it, or paste it from a web page.
#pragma once

#include <string>
#include <vector>

namespace fovea {

/// The same lines, without code fences, and with plain spaces where YAML needs them.
std::string plain_yaml(std::vector<std::string> lines);

/// For a fault that the parser met in `lines[line]`: "; " and the likely cause, or else that line.
std::string yaml_fault_cause(const std::vector<std::string>& lines, std::size_t line);

}  // namespace fovea
