// hdf5_probe read FILE...: one JSON object with all that the reader finds in each file.
// hdf5_probe write FILE: a file with one of everything that the writer can write.
#include <future>
#include <iostream>

#include "fovea/base/error.h"
#include "fovea/io/hdf5/hdf5.h"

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
  fovea::Json files = fovea::Json::object();
  for (const fovea::Path path : std::span(arguments).subspan(1)) {
    files[path.stem().string()] =
        fovea::value_or_refusal([&] { return fovea::hdf5_file_as_json(path); });
  }
  std::cout << fovea::json_text(files);
} catch (const std::exception& failure) {
  std::cerr << failure.what();
  return 1;
}
