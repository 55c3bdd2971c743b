#include "fovea/io/hdf5/hdf5_variable.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

/// netCDF puts it before a variable that has the name of a dimension, and is not its coordinate.
constexpr std::string_view kNonCoordinateMark = "_nc4_non_coord_";

Json variable_marks(const ArrayFile& file, const std::string& name) {
  return file.attributes(
      name, {"MATLAB_class", "MATLAB_empty", "MATLAB_sparse", "MATLAB_object_decode", "CLASS",
             "_Netcdf4Dimid", "_Netcdf4Coordinates", "coordinates", "bounds", "climatology"});
}

std::string mark_text(const Json& marks, const char* key) {
  const Json value = marks.value(key, Json());
  const Json& one = value.is_array() && value.size() == 1 ? value[0] : value;
  return one.is_string() ? one.get<std::string>() : "";
}

bool is_matlab_variable(const ArrayFile& file, const Json& marks) {
  return marks.contains("MATLAB_class") || (!std::filesystem::is_directory(file.path()) &&
                                            read_file_start(file.path(), 10) == "MATLAB 7.3");
}

bool is_netcdf_variable(const ArrayFile& file, const Json& marks) {
  const std::string suffix = lowercase(file.path().extension().string());
  return suffix == ".nc" || suffix == ".nc4" || marks.contains("_Netcdf4Dimid") ||
         marks.contains("_Netcdf4Coordinates") ||
         !file.attributes("/", {"_NCProperties", "_nc3_strict"}).empty();
}

/// What a MATLAB variable is and how to save it instead; empty for an array of real numbers.
std::string matlab_obstacle(const Hdf5Dataset& dataset, const Json& marks) {
  const std::string kind = mark_text(marks, "MATLAB_class");
  if (marks.contains("MATLAB_empty")) {
    return "an empty MATLAB array; expected numbers";
  }
  if (kind == "char") {
    return "MATLAB text; expected numbers";
  }
  if (marks.contains("MATLAB_object_decode")) {
    return fmt::format("a MATLAB {} object, which is unsupported; save its numbers as an array",
                       kind);
  }
  if (dataset.type == "compound") {
    return "complex, which is unsupported; save its real() and imag(), or its abs(), as arrays";
  }
  return dataset.numeric ? ""
                         : "a MATLAB cell array or part of a struct array, which is unsupported; "
                           "join its elements into one array, as cat(3, c{:}) does";
}

void refuse_matlab_group(const ArrayFile& file, const std::string& name) {
  const Json marks = variable_marks(file, name);
  if (marks.contains("MATLAB_sparse")) {
    throw InputError("{}: '{}' is a sparse MATLAB array, which is unsupported; save its full()",
                     file.path().string(), name);
  }
  if (mark_text(marks, "MATLAB_class") == "struct") {
    throw InputError("{0}: '{1}' is a MATLAB struct; expected one of its fields, as in '{1}/FIELD'",
                     file.path().string(), name);
  }
}

std::string dataset_of_variable(const ArrayFile& file, const std::string& name) {
  std::string marked = name;
  marked.insert(name.rfind('/') + 1, kNonCoordinateMark);
  return file.has(marked) ? marked : name;
}

}  // namespace

Hdf5Variable describe_variable(const ArrayFile& file, const std::string& name, bool as_stored) {
  if (file.has_group(name)) {
    refuse_matlab_group(file, name);
  }
  const Hdf5Dataset dataset = file.describe(dataset_of_variable(file, name));
  Hdf5Variable variable{dataset.name, dataset.shape};
  if (as_stored) {
    return variable;
  }
  const Json marks = variable_marks(file, dataset.name);
  if (is_matlab_variable(file, marks)) {
    if (const std::string obstacle = matlab_obstacle(dataset, marks); !obstacle.empty()) {
      throw InputError("{}: '{}' is {}", file.path().string(), name, obstacle);
    }
    variable.is_reversed = true;
    std::ranges::reverse(variable.shape);
  }
  if (mark_text(marks, "CLASS") == "DIMENSION_SCALE") {
    std::vector<std::string> fields;
    for (const Hdf5Dataset& field : field_datasets(file)) {
      fields.push_back(field.name);
    }
    throw InputError("{}: '{}' holds the coordinates of a dimension; expected a field{}",
                     file.path().string(), name,
                     fields.empty() ? "" : ", such as " + join_first(fields, 10));
  }
  variable.packing = read_cf_packing(file, dataset, is_netcdf_variable(file, marks));
  return variable;
}

std::vector<std::int64_t> shape_as_meant(const ArrayFile& file, const Hdf5Dataset& dataset) {
  return is_matlab_variable(file, variable_marks(file, dataset.name))
             ? std::vector(dataset.shape.rbegin(), dataset.shape.rend())
             : dataset.shape;
}

std::vector<Hdf5Dataset> field_datasets(const ArrayFile& file) {
  std::vector<Hdf5Dataset> fields;
  std::set<std::string> coordinates;
  for (Hdf5Dataset& dataset : file.datasets()) {
    if (!dataset.numeric) {
      continue;
    }
    const Json marks = variable_marks(file, dataset.name);
    const std::string group = dataset.name.substr(0, dataset.name.rfind('/') + 1);
    for (const char* key : {"coordinates", "bounds", "climatology"}) {
      for (const std::string& named : split(mark_text(marks, key), ' ')) {
        coordinates.insert(named.starts_with('/') ? named.substr(1) : group + named);
      }
    }
    if (dataset.shape.size() < 2 || mark_text(marks, "CLASS") == "DIMENSION_SCALE") {
      continue;
    }
    if (is_matlab_variable(file, marks)) {
      const bool is_vector = dataset.shape.size() == 2 && std::ranges::min(dataset.shape) == 1;
      if (is_vector || !matlab_obstacle(dataset, marks).empty()) {
        continue;
      }
      std::ranges::reverse(dataset.shape);
    }
    if (std::string_view(dataset.name).substr(group.size()).starts_with(kNonCoordinateMark)) {
      dataset.name.erase(group.size(), kNonCoordinateMark.size());
    }
    fields.push_back(std::move(dataset));
  }
  std::erase_if(fields, [&](const Hdf5Dataset& field) { return coordinates.contains(field.name); });
  return fields;
}

}  // namespace fovea
