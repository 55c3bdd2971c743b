// Where a data set's values lie. The library gives fill values, without a word, for any that are
// not there. Call these with the lock held. `place` starts an error: "f.h5: 'x'".
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/hdf5/hdf5.h"
#include "fovea/io/hdf5/hdf5_library.h"

namespace fovea {

bool has_hdf5_object(const HighFive::File& file, const std::string& name, H5I_type_t kind);
/// Throws InputError if the way to `name` is a link into another file that leads nowhere.
void require_hdf5_link(const HighFive::File& file, const std::string& name,
                       const std::string& place);

/// Finds external storage beside the file too, and not only from the working folder.
HighFive::DataSet open_hdf5_dataset(const HighFive::File& file, const std::string& name,
                                    std::size_t chunk_cache_bytes);

/// Such a data set should not stay open. A virtual one keeps a descriptor for each source that it
/// has read, and external storage cannot be opened with two prefixes at once.
bool takes_from_other_files(const HighFive::DataSet& dataset);

/// One mapping of a virtual data set.
struct VirtualSource {
  hid_t creation = H5I_INVALID_HID;
  std::size_t index = 0;
  /// Empty for a numbered series of sources, whose extent the library takes from those it finds.
  std::optional<HighFive::DataSet> dataset;
  std::string place;
};

/// One source is open at a time. `depth`, here and below, counts the virtual data sets above.
void for_each_virtual_source(const HighFive::DataSet& dataset, const std::string& place, int depth,
                             const std::function<void(const VirtualSource&)>& visit);

Hdf5Storage hdf5_storage(const HighFive::DataSet& dataset);
/// Throws InputError unless its filters are known, and the files that hold its values are there.
void require_hdf5_values(const HighFive::DataSet& dataset, const std::string& place, int depth = 0);
/// As Hdf5Reader::written_shares().
std::vector<double> hdf5_written_shares(const HighFive::DataSet& dataset,
                                        std::optional<std::int64_t> axis, const std::string& place,
                                        int depth = 0);

}  // namespace fovea
