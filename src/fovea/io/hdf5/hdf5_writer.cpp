#include <algorithm>
#include <cerrno>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/io/hdf5/hdf5_library.h"

namespace fovea {
namespace {

constexpr std::size_t kAppendedChunkBytes = std::size_t{64} << 10;

template <typename Action>
void writing_hdf5(const Path& path, const Action& action) {
  const auto lock = lock_hdf5();
  errno = 0;
  try {
    action();
  } catch (const HighFive::Exception& failure) {
    fail_if_disk_failed(path);
    throw Error("{}: cannot write: {}", path.string(), failure.what());
  }
}

HighFive::DataType hdf5_type_of(const at::Tensor& values) {
  switch (values.scalar_type()) {
    case at::kFloat:
      return HighFive::create_datatype<float>();
    case at::kDouble:
      return HighFive::create_datatype<double>();
    case at::kInt:
      return HighFive::create_datatype<std::int32_t>();
    case at::kLong:
      return HighFive::create_datatype<std::int64_t>();
    case at::kByte:
      return HighFive::create_datatype<std::uint8_t>();
    default:
      throw Error("cannot write {} values to HDF5", c10::toString(values.scalar_type()));
  }
}

template <typename Properties>
Properties without_time_stamps() {
  auto properties = Properties::Empty();
  H5Pset_obj_track_times(properties.getId(), false);
  return properties;
}

template <typename Target>
void write_hdf5_values(Target target, const at::Tensor& values) {
  if (values.numel() > 0) {
    const at::Tensor dense = values.detach().cpu().contiguous();
    target.write_raw(static_cast<const char*>(dense.const_data_ptr()), hdf5_type_of(dense));
  }
}

HighFive::DataSet create_growing_dataset(HighFive::File& file, const std::string& name,
                                         const at::Tensor& rows) {
  std::vector<std::size_t> shape(rows.sizes().begin(), rows.sizes().end());
  std::vector<std::size_t> largest = shape;
  std::vector<hsize_t> chunk(shape.begin(), shape.end());
  auto row_bytes = static_cast<std::size_t>(rows.element_size());
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    row_bytes *= std::max<std::size_t>(shape[axis], 1);
  }
  shape.at(0) = 0;
  largest[0] = HighFive::DataSpace::UNLIMITED;
  chunk[0] = std::max<std::size_t>(kAppendedChunkBytes / row_bytes, 1);
  auto creation = without_time_stamps<HighFive::DataSetCreateProps>();
  creation.add(HighFive::Chunking(chunk));
  return file.createDataSet(name, HighFive::DataSpace(shape, largest), hdf5_type_of(rows),
                            creation);
}

}  // namespace

struct Hdf5Writer::Open {
  HighFive::File file;
  std::map<std::string, HighFive::DataSet> growing;
  /// Open until the file is flushed, as closing one writes, and cannot report a failure.
  std::vector<HighFive::DataSet> whole;
};

Hdf5Writer::Hdf5Writer(const Path& path) : path_(path), file_(path) {
  writing_hdf5(path_, [&] {
    open_ = std::make_unique<Open>(
        Open{HighFive::File(file_.partial_path().string(), HighFive::File::Truncate,
                            without_time_stamps<HighFive::FileCreateProps>(),
                            hdf5_access_without_locks()),
             {},
             {}});
  });
}

namespace {

/// An unfinished file is never closed, as the library crashes if the disk is full by then.
void abandon(std::shared_ptr<void> file) {
  static auto* abandoned = new std::vector<std::shared_ptr<void>>;
  abandoned->push_back(std::move(file));
}

}  // namespace

Hdf5Writer::~Hdf5Writer() {
  const auto lock = lock_hdf5();
  if (open_ != nullptr) {
    abandon(std::move(open_));
    std::error_code ignored;
    std::filesystem::resize_file(file_.partial_path(), 0, ignored);
  }
}

void Hdf5Writer::write(const std::string& name, const at::Tensor& values) {
  writing_hdf5(path_, [&] {
    const std::vector<std::size_t> shape(values.sizes().begin(), values.sizes().end());
    open_->whole.push_back(
        open_->file.createDataSet(name, HighFive::DataSpace(shape), hdf5_type_of(values),
                                  without_time_stamps<HighFive::DataSetCreateProps>()));
    write_hdf5_values(open_->whole.back(), values);
  });
}

void Hdf5Writer::append(const std::string& name, const at::Tensor& rows) {
  writing_hdf5(path_, [&] {
    if (!open_->growing.contains(name)) {
      open_->growing.emplace(name, create_growing_dataset(open_->file, name, rows));
    }
    HighFive::DataSet& dataset = open_->growing.at(name);
    std::vector<std::size_t> shape = dataset.getDimensions();
    const std::vector<std::size_t> added(rows.sizes().begin(), rows.sizes().end());
    if (added.size() != shape.size() ||
        !std::equal(added.begin() + 1, added.end(), shape.begin() + 1)) {
      throw Error("{}: the rows of '{}' differ in shape", path_.string(), name);
    }
    std::vector<std::size_t> start(shape.size(), 0);
    start[0] = shape[0];
    shape[0] += added[0];
    dataset.resize(shape);
    write_hdf5_values(dataset.select(start, added), rows);
  });
}

void Hdf5Writer::write_strings(const std::string& name, const std::vector<std::string>& values) {
  writing_hdf5(path_, [&] {
    open_->whole.push_back(open_->file.createDataSet<std::string>(
        name, HighFive::DataSpace::From(values),
        without_time_stamps<HighFive::DataSetCreateProps>()));
    open_->whole.back().write(values);
  });
}

void Hdf5Writer::set_attribute(const std::string& name, const Json& value) {
  writing_hdf5(path_, [&] {
    if (value.is_number_integer()) {
      open_->file.createAttribute(name, value.get<std::int64_t>());
    } else if (value.is_number()) {
      open_->file.createAttribute(name, value.get<double>());
    } else {
      open_->file.createAttribute(name, value.get<std::string>());
    }
  });
}

void Hdf5Writer::commit() {
  writing_hdf5(path_, [&] {
    // Closing cannot report a full disk; flushing can.
    open_->file.flush();
    open_.reset();
  });
  file_.commit();
}

}  // namespace fovea
