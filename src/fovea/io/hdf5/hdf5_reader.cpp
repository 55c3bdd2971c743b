#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/io/hdf5/hdf5_storage.h"
#include "fovea/io/hdf5/hdf5_values.h"

namespace fovea {
namespace {

/// Runs `action` under the library's lock, and puts the path and `what` before any failure.
template <typename Action>
auto reading_hdf5(const Path& path, const std::string& what, const Action& action) {
  const auto lock = lock_hdf5();
  try {
    return action();
  } catch (const HighFive::Exception& failure) {
    throw InputError("{}: cannot read {}; the file may be damaged: {}", path.string(), what,
                     failure.what());
  }
}

Hdf5Dataset describe_hdf5(const std::string& name, const HighFive::DataSet& dataset) {
  const HighFive::DataType type = dataset.getDataType();
  return {name.starts_with('/') ? name.substr(1) : name, hdf5_shape(dataset.getSpace()),
          hdf5_type_name(type), is_hdf5_number(type)};
}

void require_hdf5_size(const Path& path, const std::string& name,
                       const std::vector<std::int64_t>& shape, std::int64_t most) {
  double count = 1;
  for (const std::int64_t side : shape) {
    count *= static_cast<double>(static_cast<std::uint64_t>(side));
  }
  if (count > static_cast<double>(most)) {
    throw InputError("{}: '{}' would give [{}] values at once; the limit is {}", path.string(),
                     name, fmt::join(shape, ", "), most);
  }
}

std::string hdf5_place(const Path& path, const std::string& name) {
  return fmt::format("{}: '{}'", path.string(), name);
}

}  // namespace

struct Hdf5Reader::Open {
  HighFive::File file;
  std::size_t chunk_cache_bytes = 0;
  std::uintmax_t file_bytes = 0;
  /// Kept open, since each has its own cache of chunks.
  std::map<std::string, HighFive::DataSet> datasets;
  /// Those whose values have been seen to be there.
  std::set<std::string> checked;

  bool has(const std::string& name) const {
    return datasets.contains(name) || has_hdf5_object(file, name, H5I_DATASET);
  }

  std::vector<std::string> names() const {
    std::vector<std::string> links;
    const auto note = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return 0;
    };
    if (H5Lvisit(file.getId(), H5_INDEX_NAME, H5_ITER_INC, note, &links) < 0) {
      throw HighFive::FileException("its groups cannot be listed");
    }
    std::erase_if(links, [&](const std::string& name) {
      return name.starts_with("#refs#/") || name.starts_with("#subsystem#/") || !has(name);
    });
    std::ranges::sort(links);
    return links;
  }

  HighFive::DataSet dataset(const Path& path, const std::string& name) {
    if (const auto known = datasets.find(name); known != datasets.end()) {
      return known->second;
    }
    if (!has(name)) {
      require_hdf5_link(file, name, hdf5_place(path, name));
      const std::vector<std::string> present = names();
      throw InputError("{}: no data set '{}'; it has {}{}", path.string(), name,
                       present.empty() ? "none" : join_first(present, 40),
                       suggestion(name, present));
    }
    HighFive::DataSet found = open_hdf5_dataset(file, name, chunk_cache_bytes);
    if (!takes_from_other_files(found)) {
      datasets.emplace(name, found);
    }
    return found;
  }

  HighFive::DataSet readable(const Path& path, const std::string& name, bool numeric) {
    HighFive::DataSet found = dataset(path, name);
    const Hdf5Dataset about = describe_hdf5(name, found);
    if (numeric ? !about.numeric : about.type != "string") {
      throw InputError("{}: '{}' has the type {}; expected {}", path.string(), name, about.type,
                       numeric ? "numbers" : "strings");
    }
    if (!checked.contains(name)) {
      require_hdf5_values(found, hdf5_place(path, name));
      checked.insert(name);
    }
    return found;
  }

  template <typename Source>
  at::Tensor numbers(const Path& path, const Source& source,
                     const std::vector<std::int64_t>& shape) const {
    at::Tensor values = read_hdf5_numbers(source, shape);
    // The library gives zeros for what lies past the end.
    if (std::error_code gone; std::filesystem::file_size(path, gone) < file_bytes) {
      throw InputError("{}: has changed while it was read; it was cut short", path.string());
    }
    return values;
  }
};

Hdf5Reader::Hdf5Reader(const Path& path, std::size_t chunk_cache_bytes) : ArrayFile(path) {
  if (!is_hdf5_file(path)) {
    refuse_formats_before_hdf5(path);
    throw InputError("{}: {}; expected an HDF5 file", path.string(),
                     read_file_start(path, 1).empty() ? "it is empty" : "it has no HDF5 signature");
  }
  open_ = reading_hdf5(path_, "it as HDF5", [&] {
    register_lzf_filter();
    std::error_code gone;
    return std::make_unique<Open>(Open{
        .file =
            HighFive::File(path.string(), HighFive::File::ReadOnly, hdf5_access_without_locks()),
        .chunk_cache_bytes = chunk_cache_bytes,
        .file_bytes = std::filesystem::file_size(path, gone)});
  });
}

Hdf5Reader::~Hdf5Reader() {
  const auto lock = lock_hdf5();
  open_.reset();
}

std::vector<Hdf5Dataset> Hdf5Reader::datasets() const {
  return reading_hdf5(path_, "its data sets", [&] {
    const std::vector<std::string> names = open_->names();
    std::vector<Hdf5Dataset> all;
    all.reserve(names.size());
    for (const std::string& name : names) {
      all.push_back(describe_hdf5(name, open_->file.getDataSet(name)));
    }
    return all;
  });
}

bool Hdf5Reader::has(const std::string& name) const {
  const auto lock = lock_hdf5();
  return open_->has(name);
}

bool Hdf5Reader::has_group(const std::string& name) const {
  const auto lock = lock_hdf5();
  return has_hdf5_object(open_->file, name, H5I_GROUP);
}

Hdf5Storage Hdf5Reader::storage(const std::string& name) const {
  return reading_hdf5(path_, "'" + name + "'",
                      [&] { return hdf5_storage(open_->dataset(path_, name)); });
}

std::vector<double> Hdf5Reader::written_shares(const std::string& name,
                                               std::optional<std::int64_t> axis) const {
  return reading_hdf5(path_, "'" + name + "'", [&] {
    return hdf5_written_shares(open_->readable(path_, name, true), axis, hdf5_place(path_, name));
  });
}

Hdf5Dataset Hdf5Reader::describe(const std::string& name) const {
  return reading_hdf5(path_, "'" + name + "'",
                      [&] { return describe_hdf5(name, open_->dataset(path_, name)); });
}

at::Tensor Hdf5Reader::read_whole(const std::string& name) const {
  return reading_hdf5(path_, "'" + name + "'", [&] {
    const HighFive::DataSet dataset = open_->readable(path_, name, true);
    const std::vector<std::int64_t> shape = hdf5_shape(dataset.getSpace());
    require_hdf5_size(path_, name, shape, kMostHdf5Values);
    return open_->numbers(path_, dataset, shape);
  });
}

at::Tensor Hdf5Reader::read_slice(const std::string& name, std::int64_t axis, std::int64_t first,
                                  std::int64_t count) const {
  return reading_hdf5(path_, "'" + name + "'", [&] {
    const HighFive::DataSet dataset = open_->readable(path_, name, true);
    std::vector<std::int64_t> shape = hdf5_shape(dataset.getSpace());
    if (axis >= std::ssize(shape) || first < 0 || count < 0 || first > shape[axis] - count) {
      throw InputError("{}: '{}' has the shape [{}]; expected {} rows from row {}", path_.string(),
                       name, fmt::join(shape, ", "), count, first);
    }
    shape[axis] = count;
    require_hdf5_size(path_, name, shape, kMostHdf5Values);
    if (std::ranges::count(shape, 0) > 0) {
      return at::empty(shape, at::kFloat);
    }
    std::vector<std::size_t> start(shape.size(), 0);
    start[axis] = static_cast<std::size_t>(first);
    const std::vector<std::size_t> extent(shape.begin(), shape.end());
    return open_->numbers(path_, dataset.select(start, extent), shape);
  });
}

std::vector<std::string> Hdf5Reader::read_strings(const std::string& name) const {
  return reading_hdf5(path_, "'" + name + "'", [&] {
    const HighFive::DataSet dataset = open_->readable(path_, name, false);
    const auto width = static_cast<std::int64_t>(dataset.getDataType().getSize());
    require_hdf5_size(path_, name, hdf5_shape(dataset.getSpace()),
                      std::min(kMostHdf5Strings, kMostHdf5Values / width));
    return read_hdf5_strings(dataset);
  });
}

Json Hdf5Reader::read_attributes(const std::string& name,
                                 const std::vector<std::string>& only) const {
  return reading_hdf5(path_, "the attributes of '" + name + "'", [&] {
    return has_group(name) ? hdf5_attributes(open_->file.getGroup(name), only)
                           : hdf5_attributes(open_->dataset(path_, name), only);
  });
}

}  // namespace fovea
