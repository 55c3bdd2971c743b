// hdf5_probe read FILE...: one JSON object with all that the reader finds in each file.
// hdf5_probe write FILE: a file with one of everything that the writer can write.
// hdf5_probe fields FILE...: the samples of each file's "x" as they are meant, with null for NaN.
// hdf5_probe shuffle FILE...: their sums in three passes across the files, with little memory.
#include <future>
#include <iostream>

#include "fovea/base/error.h"
#include "fovea/io/hdf5/hdf5_fields.h"

namespace fovea {
namespace {

Json value_or_refusal(const std::function<Json()>& read) {
  try {
    return read();
  } catch (const InputError& failure) {
    return {{"refused", failure.what()}};
  }
}

Json hdf5_values_as_json(const at::Tensor& values) {
  const at::Tensor flat = values.to(at::kDouble).flatten();
  return std::vector<double>(flat.data_ptr<double>(), flat.data_ptr<double>() + flat.numel());
}

/// Each row on a thread of its own.
Json hdf5_rows_as_json(const Hdf5Reader& file, const Hdf5Dataset& dataset) {
  std::vector<std::future<at::Tensor>> rows(std::min<std::int64_t>(dataset.shape.at(0), 4));
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    rows[row] = std::async(std::launch::async,
                           [&, row] { return file.read_rows(dataset.name, row, 1, at::kDouble); });
  }
  Json values = Json::array();
  for (auto& row : rows) {
    values.push_back(hdf5_values_as_json(row.get()));
  }
  return values;
}

Json hdf5_file_as_json(const Path& path) {
  const Hdf5Reader file(path);
  Json all = {{"/", file.attributes()},
              {"?", value_or_refusal([&] { return file.describe("absent").name; })}};
  for (const Hdf5Dataset& dataset : file.datasets()) {
    const auto as = [&](at::ScalarType type) {
      return value_or_refusal([&] { return hdf5_values_as_json(file.read(dataset.name, type)); });
    };
    Json& entry = all[dataset.name];
    entry = {{"shape", dataset.shape},
             {"type", dataset.type},
             {"float", as(at::kFloat)},
             {"long", as(at::kLong)},
             {"strings", value_or_refusal([&] { return file.read_strings(dataset.name); })}};
    if (!dataset.shape.empty()) {
      entry["rows"] = value_or_refusal([&] { return hdf5_rows_as_json(file, dataset); });
    }
  }
  return all;
}

Hdf5Fields fields_named_x(const Hdf5Reader& file) {
  const Hdf5Variable variable = describe_variable(file, "x");
  return locate_fields(file, variable,
                       variable.shape.size() > 2
                           ? std::optional(find_sample_axis(file.path(), {variable}, {}))
                           : std::nullopt);
}

Json hdf5_fields_as_json(const Path& path) {
  const Hdf5Reader file(path);
  const Hdf5Fields fields = fields_named_x(file);
  Json all = {{"shape", fields.shape()}, {"unwritten", unwritten_samples(file, fields)}};
  const Hdf5FieldReader reader;
  for (std::int64_t sample = 0; sample < fields.count(); ++sample) {
    all["values"].push_back(hdf5_values_as_json(reader.read(fields, sample)));
  }
  return all;
}

Json hdf5_shuffled_sums(std::span<const std::string> paths) {
  std::vector<Hdf5Fields> files;
  for (const std::string& path : paths) {
    files.push_back(fields_named_x(Hdf5Reader(path)));
  }
  const Hdf5FieldReader reader(4096);
  Json all;
  for (std::int64_t step = 0; step < 3 * files[0].count(); ++step) {
    for (const Hdf5Fields& fields : files) {
      all["sums"].push_back(reader.read(fields, step % fields.count()).sum().item<double>());
    }
  }
  all["blocks"] = reader.blocks_unpacked();
  all["descriptors"] = std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  return all;
}

void write_hdf5_specimen(const Path& path) {
  Hdf5Writer file(path);
  const at::Tensor grid = at::arange(12, at::kFloat).view({4, 3});
  file.write("group/transposed", grid.t());
  file.write("label", at::arange(3));
  file.write("scalar", at::scalar_tensor(2.5, at::kDouble));
  file.append("grown", grid.slice(0, 0, 1));
  file.append("grown", grid.slice(0, 1, 1));
  file.append("grown", grid.slice(0, 1, 4));
  file.write_strings("names", {"é", "", "a b"});
  file.write_strings("no_names", {});
  file.set_attribute("version", 1);
  file.set_attribute("rate", 0.5);
  file.set_attribute("kind", "specimen");
  file.commit();
}

}  // namespace
}  // namespace fovea

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.at(0) == "write") {
    fovea::write_hdf5_specimen(arguments.at(1));
    return 0;
  }
  if (arguments.at(0) == "shuffle") {
    std::cout << fovea::json_text(fovea::hdf5_shuffled_sums(std::span(arguments).subspan(1)));
    return 0;
  }
  const auto describe =
      arguments.at(0) == "fields" ? fovea::hdf5_fields_as_json : fovea::hdf5_file_as_json;
  fovea::Json files = fovea::Json::object();
  for (const fovea::Path path : std::span(arguments).subspan(1)) {
    files[path.stem().string()] = fovea::value_or_refusal([&] { return describe(path); });
  }
  std::cout << fovea::json_text(files);
} catch (const std::exception& failure) {
  std::cerr << failure.what();
  return 1;
}
