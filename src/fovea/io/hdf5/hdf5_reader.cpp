#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/io/hdf5/hdf5_library.h"

namespace fovea {
namespace {

/// Reading by rows would otherwise expand a large compressed chunk once for each of its rows.
constexpr std::size_t kChunkCacheBytes = std::size_t{256} << 20;
constexpr std::size_t kChunkCacheSlots = 10007;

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

std::string hdf5_type_name(const HighFive::DataType& type) {
  const std::size_t bits = 8 * type.getSize();
  switch (H5Tget_class(type.getId())) {
    case H5T_INTEGER:
      return fmt::format("{}int{}", H5Tget_sign(type.getId()) == H5T_SGN_NONE ? "u" : "", bits);
    case H5T_FLOAT:
      return fmt::format("float{}", bits);
    case H5T_ENUM:
      return "enum";
    case H5T_STRING:
      return "string";
    case H5T_COMPOUND:
      return "compound";
    default:
      return "other";
  }
}

bool is_hdf5_number(const HighFive::DataType& type) {
  const H5T_class_t kind = H5Tget_class(type.getId());
  return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM;
}

std::vector<std::int64_t> hdf5_shape(const HighFive::DataSpace& space) {
  if (H5Sget_simple_extent_type(space.getId()) == H5S_NULL) {
    return {0};
  }
  const std::vector<std::size_t> sides = space.getDimensions();
  return {sides.begin(), sides.end()};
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

void require_hdf5_filters(const Path& path, const std::string& name, hid_t creation) {
  for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
    const H5Z_filter_t filter = H5Pget_filter2(creation, static_cast<unsigned>(index), nullptr,
                                               nullptr, nullptr, 0, nullptr, nullptr);
    if (H5Zfilter_avail(filter) <= 0) {
      throw InputError(
          "{}: '{}' is compressed with HDF5 filter {}; expected gzip, szip, LZF or a filter in "
          "HDF5_PLUGIN_PATH",
          path.string(), name, filter);
    }
  }
}

/// The library would give fill values for the part of a virtual data set whose file is gone.
void require_virtual_sources(const Path& path, const std::string& name, hid_t creation) {
  std::size_t count = 0;
  if (H5Pget_layout(creation) != H5D_VIRTUAL || H5Pget_virtual_count(creation, &count) < 0) {
    return;
  }
  for (std::size_t index = 0; index < count; ++index) {
    std::string text(4096, '\0');
    H5Pget_virtual_filename(creation, index, text.data(), text.size());
    text.resize(text.find('\0'));
    const Path source = text;
    const bool found =
        text == "." || text.find("%b") != std::string::npos || is_hdf5_file(source) ||
        is_hdf5_file(path.parent_path() / source) ||
        (source.is_absolute() && is_hdf5_file(path.parent_path() / source.filename()));
    if (!found) {
      throw InputError("{}: '{}' takes values from {}, which is missing", path.string(), name,
                       text);
    }
  }
}

/// Reads in a type that loses nothing, and leaves the rounding to ATen.
template <typename Source>
at::Tensor read_hdf5_numbers(const Source& source, const std::vector<std::int64_t>& shape) {
  const HighFive::DataType stored = source.getDataType();
  const bool is_float = H5Tget_class(stored.getId()) == H5T_FLOAT;
  const auto fill = [&]<typename Value>(Value, at::ScalarType type) {
    at::Tensor values = at::empty(shape, type);
    if (values.numel() > 0) {
      source.read_raw(static_cast<Value*>(values.data_ptr()), HighFive::create_datatype<Value>());
    }
    return values;
  };
  if (is_float) {
    return stored.getSize() <= 4 ? fill(float{}, at::kFloat) : fill(double{}, at::kDouble);
  }
  if (hdf5_type_name(stored) != "uint64") {
    return fill(std::int64_t{}, at::kLong);
  }
  const at::Tensor values = fill(std::uint64_t{}, at::kUInt64);
  return values.view(at::kLong).lt(0).any().template item<bool>() ? values.to(at::kDouble)
                                                                  : values.view(at::kLong);
}

at::Tensor cast_hdf5_numbers(const Path& path, const std::string& name, const at::Tensor& stored,
                             at::ScalarType type) {
  at::Tensor values = stored.to(type);
  if (!at::isFloatingType(type) && !at::equal(values.to(stored.scalar_type()), stored)) {
    const at::Tensor changed = stored.masked_select(values.to(stored.scalar_type()) != stored);
    throw InputError("{}: '{}' holds {}; expected whole numbers of type {}", path.string(), name,
                     changed[0].item<double>(), c10::toString(type));
  }
  return values;
}

template <typename Source>
std::vector<std::string> read_hdf5_strings(const Source& source) {
  std::vector<std::string> texts;
  const std::size_t count = source.getSpace().getElementCount();
  if (count > 0) {
    source.reshapeMemSpace({count}).read(texts);
  }
  for (std::string& text : texts) {
    text.resize(std::min(text.size(), text.find('\0')));
  }
  return texts;
}

Json hdf5_attribute_value(const HighFive::Attribute& attribute) {
  const std::vector<std::int64_t> shape = hdf5_shape(attribute.getSpace());
  Json values = Json::array();
  if (hdf5_type_name(attribute.getDataType()) == "string") {
    values = read_hdf5_strings(attribute);
  } else if (is_hdf5_number(attribute.getDataType())) {
    const at::Tensor numbers = read_hdf5_numbers(attribute, shape).flatten();
    for (std::int64_t index = 0; index < numbers.numel(); ++index) {
      values.push_back(numbers.is_floating_point() ? json_number(numbers[index].item<double>())
                                                   : Json(numbers[index].item<std::int64_t>()));
    }
  } else {
    return nullptr;
  }
  return shape.empty() ? values.at(0) : values;
}

template <typename Owner>
Json hdf5_attributes(const Owner& owner) {
  Json all = Json::object();
  for (const std::string& name : owner.listAttributeNames()) {
    all[name] = hdf5_attribute_value(owner.getAttribute(name));
  }
  return all;
}

}  // namespace

struct Hdf5Reader::Open {
  HighFive::File file;
  /// Kept open, since each has its own cache of chunks.
  std::map<std::string, HighFive::DataSet> datasets;

  bool has(const std::string& name) const {
    const hid_t object = H5Oopen(file.getId(), name.c_str(), H5P_DEFAULT);
    const bool is_dataset = object >= 0 && H5Iget_type(object) == H5I_DATASET;
    H5Oclose(object);
    return is_dataset;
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
    std::erase_if(links, [&](const std::string& name) { return !has(name); });
    std::ranges::sort(links);
    return links;
  }

  const HighFive::DataSet& dataset(const Path& path, const std::string& name) {
    if (const auto known = datasets.find(name); known != datasets.end()) {
      return known->second;
    }
    if (!has(name)) {
      const std::vector<std::string> present = names();
      throw InputError("{}: no data set '{}'; it has {}{}", path.string(), name,
                       present.empty() ? "none" : join_first(present, 40),
                       suggestion(name, present));
    }
    HighFive::DataSetAccessProps access;
    access.add(HighFive::Caching(kChunkCacheSlots, kChunkCacheBytes));
    return datasets.emplace(name, file.getDataSet(name, access)).first->second;
  }

  const HighFive::DataSet& readable(const Path& path, const std::string& name, bool numeric) {
    const HighFive::DataSet& found = dataset(path, name);
    const Hdf5Dataset about = describe_hdf5(name, found);
    if (numeric ? !about.numeric : about.type != "string") {
      throw InputError("{}: '{}' has the type {}; expected {}", path.string(), name, about.type,
                       numeric ? "numbers" : "strings");
    }
    const auto creation = found.getCreatePropertyList();
    require_hdf5_filters(path, name, creation.getId());
    require_virtual_sources(path, name, creation.getId());
    return found;
  }
};

Hdf5Reader::Hdf5Reader(const Path& path) : path_(path) {
  if (!is_hdf5_file(path)) {
    throw InputError("{}: {}; expected an HDF5 file", path.string(),
                     read_file_start(path, 1).empty() ? "it is empty" : "it has no HDF5 signature");
  }
  open_ = reading_hdf5(path_, "it as HDF5", [&] {
    register_lzf_filter();
    return std::make_unique<Open>(Open{
        HighFive::File(path.string(), HighFive::File::ReadOnly, hdf5_access_without_locks()), {}});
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

Hdf5Dataset Hdf5Reader::describe(const std::string& name) const {
  return reading_hdf5(path_, "'" + name + "'",
                      [&] { return describe_hdf5(name, open_->dataset(path_, name)); });
}

at::Tensor Hdf5Reader::read(const std::string& name, at::ScalarType type) const {
  const at::Tensor stored = reading_hdf5(path_, "'" + name + "'", [&] {
    const HighFive::DataSet& dataset = open_->readable(path_, name, true);
    const std::vector<std::int64_t> shape = hdf5_shape(dataset.getSpace());
    require_hdf5_size(path_, name, shape, kMostHdf5Values);
    return read_hdf5_numbers(dataset, shape);
  });
  return cast_hdf5_numbers(path_, name, stored, type);
}

at::Tensor Hdf5Reader::read_rows(const std::string& name, std::int64_t first, std::int64_t count,
                                 at::ScalarType type) const {
  const at::Tensor stored = reading_hdf5(path_, "'" + name + "'", [&] {
    const HighFive::DataSet& dataset = open_->readable(path_, name, true);
    std::vector<std::int64_t> shape = hdf5_shape(dataset.getSpace());
    if (shape.empty() || first < 0 || count < 0 || first > shape[0] - count) {
      throw InputError("{}: '{}' has the shape [{}]; expected {} rows from row {}", path_.string(),
                       name, fmt::join(shape, ", "), count, first);
    }
    shape[0] = count;
    require_hdf5_size(path_, name, shape, kMostHdf5Values);
    if (std::ranges::count(shape, 0) > 0) {
      return at::empty(shape, type);
    }
    std::vector<std::size_t> start(shape.size(), 0);
    start[0] = static_cast<std::size_t>(first);
    const std::vector<std::size_t> extent(shape.begin(), shape.end());
    return read_hdf5_numbers(dataset.select(start, extent), shape);
  });
  return cast_hdf5_numbers(path_, name, stored, type);
}

std::vector<std::string> Hdf5Reader::read_strings(const std::string& name) const {
  return reading_hdf5(path_, "'" + name + "'", [&] {
    const HighFive::DataSet& dataset = open_->readable(path_, name, false);
    const auto width = static_cast<std::int64_t>(dataset.getDataType().getSize());
    require_hdf5_size(path_, name, hdf5_shape(dataset.getSpace()),
                      std::min(kMostHdf5Strings, kMostHdf5Values / width));
    return read_hdf5_strings(dataset);
  });
}

Json Hdf5Reader::attributes(const std::string& name) const {
  return reading_hdf5(path_, "the attributes of '" + name + "'", [&] {
    return name == "/" ? hdf5_attributes(open_->file)
                       : hdf5_attributes(open_->dataset(path_, name));
  });
}

}  // namespace fovea
