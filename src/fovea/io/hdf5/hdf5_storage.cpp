#include "fovea/io/hdf5/hdf5_storage.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::size_t kChunkCacheSlots = 10007;
constexpr int kDeepestVirtualSource = 8;

/// From one of the library's functions that fill a buffer with a name.
std::string hdf5_text(const std::function<void(char*, std::size_t)>& fill) {
  std::string text(4096, '\0');
  fill(text.data(), text.size() - 1);
  text.resize(text.find('\0'));
  return text;
}

/// Behind an external link, that is not the file that was opened.
Path hdf5_file_of(const HighFive::DataSet& dataset) {
  return hdf5_text([&](char* text, std::size_t size) { H5Fget_name(dataset.getId(), text, size); });
}

/// As the library has it from the environment, with ${ORIGIN} replaced.
Path hdf5_prefix(const HighFive::DataSet& dataset, decltype(H5Pget_efile_prefix)& get) {
  const auto access = dataset.getAccessPropertyList();
  return hdf5_text([&](char* text, std::size_t size) { get(access.getId(), text, size); });
}

struct ExternalPart {
  Path file;
  off_t offset = 0;
  hsize_t size = 0;
};

std::vector<ExternalPart> external_parts(const HighFive::DataSet& dataset) {
  const auto creation = dataset.getCreatePropertyList();
  std::vector<ExternalPart> parts(std::max(H5Pget_external_count(creation.getId()), 0));
  for (unsigned index = 0; ExternalPart& part : parts) {
    part.file = hdf5_text([&](char* text, std::size_t size) {
      H5Pget_external(creation.getId(), index++, size, text, &part.offset, &part.size);
    });
  }
  return parts;
}

void require_external_parts(const HighFive::DataSet& dataset, const std::string& place) {
  hsize_t left = dataset.getElementCount() * dataset.getDataType().getSize();
  for (const ExternalPart& part : external_parts(dataset)) {
    const hsize_t needed = std::min(left, part.size);
    const Path file = hdf5_prefix(dataset, H5Pget_efile_prefix) / part.file;
    std::error_code failure;
    const std::uintmax_t size = std::filesystem::file_size(file, failure);
    if (needed > 0 && failure) {
      throw InputError(
          "{} takes values from {}, which is missing; put it beside the file, or name its folder "
          "in HDF5_EXTFILE_PREFIX",
          place, file.string());
    }
    if (needed > 0 && size < part.offset + needed) {
      throw InputError("{} takes values from {}, which has {} bytes; expected {}", place,
                       file.string(), size, part.offset + needed);
    }
    left -= needed;
  }
}

void require_hdf5_filters(hid_t creation, const std::string& place) {
  for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
    const H5Z_filter_t filter = H5Pget_filter2(creation, static_cast<unsigned>(index), nullptr,
                                               nullptr, nullptr, 0, nullptr, nullptr);
    if (H5Zfilter_avail(filter) <= 0) {
      throw InputError(
          "{} is compressed with HDF5 filter {}, which is unsupported; save it with gzip, szip or "
          "LZF, or name the folder of the filter's plugin in HDF5_PLUGIN_PATH",
          place, filter);
    }
  }
}

/// In the library's own order, so that this is the file that it will read. Empty if there is none.
Path find_virtual_source(const HighFive::DataSet& dataset, Path source) {
  std::vector<Path> candidates;
  if (source.is_absolute()) {
    candidates.push_back(source);
    source = source.filename();
  }
  const char* listed = std::getenv("HDF5_VDS_PREFIX");
  std::vector<std::string> prefixes = split(listed != nullptr ? listed : "", ':');
  prefixes.push_back(hdf5_prefix(dataset, H5Pget_virtual_prefix).string());
  for (const std::string& prefix : prefixes) {
    if (!prefix.empty()) {
      candidates.push_back(prefix / source);
    }
  }
  const Path own = hdf5_file_of(dataset);
  std::error_code ignored;
  candidates.insert(candidates.end(),
                    {own.parent_path() / source, source,
                     std::filesystem::canonical(own, ignored).parent_path() / source});
  const auto found = std::ranges::find_if(
      candidates, [&](const Path& path) { return std::filesystem::exists(path, ignored); });
  return found != candidates.end() ? *found : Path();
}

std::string without_percent_escapes(std::string text) {
  for (std::size_t at = text.find("%%"); at != std::string::npos; at = text.find("%%", at + 1)) {
    text.erase(at, 1);
  }
  return text;
}

HighFive::DataSet open_virtual_source(const HighFive::DataSet& dataset, const std::string& file,
                                      const std::string& name, const std::string& place) {
  const Path path = file == "." ? hdf5_file_of(dataset) : find_virtual_source(dataset, file);
  if (path.empty()) {
    throw InputError(
        "{} takes values from {}, which is missing; put it beside the file, or name its folder in "
        "HDF5_VDS_PREFIX",
        place, file);
  }
  try {
    const HighFive::File source(path.string(), HighFive::File::ReadOnly,
                                hdf5_access_without_locks());
    if (!has_hdf5_object(source, name, H5I_DATASET)) {
      throw InputError("{} takes values from {}, which has no data set '{}'", place, file, name);
    }
    return source.getDataSet(name);
  } catch (const HighFive::Exception& failure) {
    throw InputError("{} takes values from {}, which cannot be read as HDF5: {}", place, file,
                     failure.what());
  }
}

}  // namespace

bool has_hdf5_object(const HighFive::File& file, const std::string& name, H5I_type_t kind) {
  const hid_t object = H5Oopen(file.getId(), name.c_str(), H5P_DEFAULT);
  const bool is_there = object >= 0 && H5Iget_type(object) == kind;
  H5Oclose(object);
  return is_there;
}

void require_hdf5_link(const HighFive::File& file, const std::string& name,
                       const std::string& place) {
  std::string way;
  for (const std::string& part : split(name, '/')) {
    way += "/" + part;
    H5L_info_t link;
    if (H5Lget_info(file.getId(), way.c_str(), &link, H5P_DEFAULT) < 0 ||
        link.type != H5L_TYPE_EXTERNAL || has_hdf5_object(file, way, H5I_GROUP)) {
      continue;
    }
    std::string value(link.u.val_size, '\0');
    const char* other_file = nullptr;
    const char* object = nullptr;
    if (H5Lget_val(file.getId(), way.c_str(), value.data(), value.size(), H5P_DEFAULT) >= 0 &&
        H5Lunpack_elink_val(value.data(), value.size(), nullptr, &other_file, &object) >= 0) {
      throw InputError(
          "{} is a link to '{}' in {}, which is missing; put that file beside this one, or name "
          "its folder in HDF5_EXT_PREFIX",
          place, object, other_file);
    }
  }
}

HighFive::DataSet open_hdf5_dataset(const HighFive::File& file, const std::string& name,
                                    std::size_t chunk_cache_bytes) {
  HighFive::DataSetAccessProps access;
  access.add(HighFive::Caching(chunk_cache_bytes > 0 ? kChunkCacheSlots : 1, chunk_cache_bytes));
  {
    HighFive::DataSet dataset = file.getDataSet(name, access);
    const std::vector<ExternalPart> parts = external_parts(dataset);
    std::error_code ignored;
    if (parts.empty() ||
        !std::filesystem::exists(hdf5_file_of(dataset).parent_path() / parts[0].file, ignored)) {
      return dataset;
    }
  }
  H5Pset_efile_prefix(access.getId(), "${ORIGIN}");
  return file.getDataSet(name, access);
}

bool takes_from_other_files(const HighFive::DataSet& dataset) {
  return hdf5_storage(dataset).is_virtual || !external_parts(dataset).empty();
}

Hdf5Storage hdf5_storage(const HighFive::DataSet& dataset) {
  const auto creation = dataset.getCreatePropertyList();
  const H5D_layout_t layout = H5Pget_layout(creation.getId());
  Hdf5Storage storage{.is_compressed = H5Pget_nfilters(creation.getId()) > 0,
                      .is_virtual = layout == H5D_VIRTUAL};
  if (layout == H5D_CHUNKED) {
    std::vector<hsize_t> chunk(dataset.getDimensions().size(), 1);
    H5Pget_chunk(creation.getId(), static_cast<int>(chunk.size()), chunk.data());
    storage.chunk.assign(chunk.begin(), chunk.end());
  }
  H5Pget_fill_value(creation.getId(), H5T_NATIVE_DOUBLE, &storage.fill);
  return storage;
}

void for_each_virtual_source(const HighFive::DataSet& dataset, const std::string& place, int depth,
                             const std::function<void(const VirtualSource&)>& visit) {
  const auto creation = dataset.getCreatePropertyList();
  const hid_t id = creation.getId();
  std::size_t count = 0;
  if (H5Pget_layout(id) != H5D_VIRTUAL || H5Pget_virtual_count(id, &count) < 0) {
    return;
  }
  if (depth > kDeepestVirtualSource) {
    throw InputError("{} is virtual over more than {} levels; its sources may form a circle", place,
                     kDeepestVirtualSource);
  }
  for (std::size_t index = 0; index < count; ++index) {
    const auto text_of = [&](decltype(H5Pget_virtual_filename)& get) {
      return hdf5_text([&](char* text, std::size_t size) { get(id, index, text, size); });
    };
    const std::string file = text_of(H5Pget_virtual_filename);
    const std::string name = text_of(H5Pget_virtual_dsetname);
    VirtualSource source{id, index, std::nullopt,
                         depth > 0 ? place : fmt::format("{}, by way of {},", place, file)};
    if ((file + name).find("%b") == std::string::npos) {
      source.dataset = open_virtual_source(dataset, without_percent_escapes(file),
                                           without_percent_escapes(name), place);
    }
    visit(source);
  }
}

void require_hdf5_values(const HighFive::DataSet& dataset, const std::string& place, int depth) {
  require_hdf5_filters(dataset.getCreatePropertyList().getId(), place);
  require_external_parts(dataset, place);
  for_each_virtual_source(dataset, place, depth, [&](const VirtualSource& source) {
    if (source.dataset) {
      require_hdf5_values(*source.dataset, source.place, depth + 1);
    }
  });
}

}  // namespace fovea
