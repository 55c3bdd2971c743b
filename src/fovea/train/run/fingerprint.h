#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/train/task.h"

namespace fovea {

/// What a run's data are: the numbers of samples, and a checksum for each source.
struct DataPrint {
  std::int64_t training = 0;
  std::int64_t validation = 0;
  std::map<std::string, std::uint64_t> sources;
  /// Whether the stored print may have further sources, which took no part.
  bool is_partial = false;
};

DataPrint data_print(const Task& task);

/// Notes in a new run's folder what its data are. In an older run, throws an InputError that says
/// what has changed since.
void require_same_data(const DataPrint& data, const Path& run);

/// Those of `sources` for which the run has noted another checksum. Empty if it has noted none.
std::vector<std::string> changed_sources(const std::map<std::string, std::uint64_t>& sources,
                                         const Path& run);

/// Throws an InputError on each rank whose data are not those of rank 0, and says how they differ.
void require_same_data_everywhere(const DataPrint& data);

}  // namespace fovea
