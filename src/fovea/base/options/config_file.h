#pragma once

#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/options/options.h"

namespace fovea {

/// One `key = value` of a TOML file. A list gives one string per element.
struct ConfigEntry {
  std::string key;
  std::vector<std::string> values;
  int line = 0;
};

/// Keys of a `[table]` come as "table.key".
std::vector<ConfigEntry> read_config(const Path& path);

/// Sets options from a file. Relative paths in it start at its own folder. A key that is neither
/// an option nor in `passed_over` is an error that suggests the nearest name.
void apply_config(const Path& path, OptionSet& options,
                  const std::vector<std::string>& passed_over = {});

/// Every recorded option that has a value, as TOML, with absolute paths.
std::string config_text(const OptionSet& options);

}  // namespace fovea
