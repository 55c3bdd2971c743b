#include "fovea/io/hdf5/array_file.h"

#include <ATen/ATen.h>

#include <map>
#include <mutex>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/base/zip/zip_reader.h"
#include "fovea/io/folder.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/io/image/npy.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea {
namespace {

constexpr std::uint64_t kLargestPackedArray = std::uint64_t{16} << 30;

at::Tensor cast_numbers(const Path& path, const std::string& name, const at::Tensor& stored,
                        at::ScalarType type) {
  at::Tensor values = stored.to(type);
  if (!at::isFloatingType(type) && !at::equal(values.to(stored.scalar_type()), stored)) {
    const at::Tensor changed = stored.masked_select(values.to(stored.scalar_type()) != stored);
    throw InputError("{}: '{}' holds {}; expected whole numbers of type {}", path.string(), name,
                     changed[0].item<double>(), c10::toString(type));
  }
  return values;
}

/// A .npy file is mapped, and the arrays of the others are unpacked when they are first asked for.
class TensorFile : public ArrayFile {
 public:
  explicit TensorFile(const Path& path) : ArrayFile(path) {
    const std::string suffix = lowercase(path.extension().string());
    if (std::filesystem::is_directory(path) || suffix == ".npy") {
      add_npy_files();
    } else if (suffix == ".npz") {
      add_zip_entries();
    } else {
      add_pytorch_tensors();
    }
  }

  std::vector<Hdf5Dataset> datasets() const override {
    std::vector<Hdf5Dataset> all;
    for (const auto& entry : sources_) {
      all.push_back(describe(entry.first));
    }
    return all;
  }

  bool has(const std::string& name) const override { return sources_.contains(name); }
  bool has_group(const std::string& /*name*/) const override { return false; }

  Hdf5Dataset describe(const std::string& name) const override {
    const NumpyArray& array = array_of(name);
    return {own_name(name), array.shape, array.type, array.values.defined()};
  }

  Hdf5Storage storage(const std::string& /*name*/) const override {
    return {.is_compressed = !is_mapped_};
  }

  std::vector<double> written_shares(const std::string& name,
                                     std::optional<std::int64_t> axis) const override {
    std::vector<double> shares(axis ? describe(name).shape.at(*axis) : 1, 1);
    return shares;
  }

  at::Tensor read_slice(const std::string& name, std::int64_t axis, std::int64_t first,
                        std::int64_t count) const override {
    const NumpyArray& array = numbers_of(name);
    if (axis >= array.values.dim() || first + count > array.values.size(axis)) {
      throw InputError("{}: has changed since the data were checked", path_.string());
    }
    return array.native(array.values.narrow(axis, first, count));
  }

  std::vector<std::string> read_strings(const std::string& name) const override {
    throw InputError("{}: '{}' cannot be read as text; leave it out, or use HDF5", path_.string(),
                     name);
  }

 private:
  void add_npy_files() {
    is_mapped_ = true;
    for (const Path& file :
         std::filesystem::is_directory(path_) ? list_files(path_) : std::vector{path_}) {
      if (lowercase(file.extension().string()) == ".npy") {
        sources_[file.stem().string()] = [file] {
          const auto mapped = std::make_shared<const MappedFile>(file);
          return parse_npy(mapped->bytes(), mapped, file.string());
        };
      }
    }
  }

  void add_zip_entries() {
    const auto zip = std::make_shared<const ZipReader>(path_);
    for (const std::string& entry : zip->names()) {
      if (entry.ends_with(".npy")) {
        sources_[Path(entry).replace_extension().string()] = [zip, entry, path = path_] {
          const auto bytes =
              std::make_shared<const std::string>(zip->read(entry, kLargestPackedArray));
          return parse_npy(*bytes, bytes, fmt::format("{}: '{}'", path.string(), entry));
        };
      }
    }
  }

  void add_pytorch_tensors() {
    for (const auto& [name, tensor] : read_all_tensors(path_)) {
      sources_[name] = [values = tensor] {
        return NumpyArray{values.sizes().vec(), c10::toString(values.scalar_type()),
                          values.is_complex() ? at::Tensor() : values};
      };
    }
  }

  /// A file of one array gives it no name, so that array answers to any.
  std::string own_name(const std::string& name) const {
    const bool is_nameless =
        sources_.size() == 1 &&
        ((is_mapped_ && !std::filesystem::is_directory(path_)) || has("tensor") || has("arr_0"));
    if (is_nameless || has(name)) {
      return is_nameless ? sources_.begin()->first : name;
    }
    std::vector<std::string> present;
    for (const auto& entry : sources_) {
      present.push_back(entry.first);
    }
    throw InputError("{}: no array '{}'; it has {}{}", path_.string(), name,
                     present.empty() ? "none" : join_first(present, 40), suggestion(name, present));
  }

  const NumpyArray& array_of(const std::string& name) const {
    const std::string own = own_name(name);
    const std::scoped_lock lock(mutex_);
    if (!arrays_.contains(own)) {
      arrays_.emplace(own, sources_.at(own)());
    }
    return arrays_.at(own);
  }

  const NumpyArray& numbers_of(const std::string& name) const {
    const NumpyArray& array = array_of(name);
    if (!array.values.defined()) {
      throw InputError("{}: '{}' has the type {}; expected real numbers", path_.string(), name,
                       array.type);
    }
    return array;
  }

  at::Tensor read_whole(const std::string& name) const override {
    return numbers_of(name).native(numbers_of(name).values);
  }
  Json read_attributes(const std::string& /*name*/,
                       const std::vector<std::string>& /*only*/) const override {
    return Json::object();
  }

  bool is_mapped_ = false;
  std::map<std::string, std::function<NumpyArray()>> sources_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, NumpyArray> arrays_;
};

}  // namespace

at::Tensor ArrayFile::read(const std::string& name, at::ScalarType type) const {
  return cast_numbers(path_, name, read_whole(name), type);
}

at::Tensor ArrayFile::read_rows(const std::string& name, std::int64_t first, std::int64_t count,
                                at::ScalarType type) const {
  return cast_numbers(path_, name, read_slice(name, 0, first, count), type);
}

bool has_tensor_suffix(const Path& path) {
  const std::string suffix = lowercase(path.extension().string());
  return suffix == ".npy" || suffix == ".npz" || suffix == ".pt" || suffix == ".pth";
}

std::shared_ptr<const ArrayFile> open_array_file(const Path& path, bool caches_chunks) {
  if (std::filesystem::is_directory(path) || (has_tensor_suffix(path) && !is_hdf5_file(path))) {
    return std::make_shared<TensorFile>(path);
  }
  return std::make_shared<Hdf5Reader>(path, caches_chunks ? kHdf5ChunkCacheBytes : 0);
}

}  // namespace fovea
