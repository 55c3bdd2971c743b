#include "fovea/tasks/segment/data/label_set.h"

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/text/text.h"
#include "fovea/io/table/text_file.h"

namespace fovea::segment {
namespace {

std::int64_t label_value(const Json& value) {
  const std::optional<std::int64_t> written =
      value.is_string() ? parse_integer(value.get<std::string>()) : std::nullopt;
  return (written ? Json(*written) : value).get<std::int32_t>();
}

/// The Decathlon has {"1": "liver"}, and nnU-Net {"liver": 1} or {"whole tumour": [1, 2]}.
void read_declared_labels(const Json& labels, DatasetJson& dataset) {
  std::map<std::int64_t, std::string> names;
  std::int64_t regions = 0;
  bool joins_labels = false;
  for (const auto& [key, value] : labels.get_ref<const Json::object_t&>()) {
    if (!labels.contains("background") && value.is_string()) {
      names[label_value(key)] = value.get<std::string>();
    } else if (key == "ignore") {
      dataset.labels.ignored = label_value(value);
    } else if (value.is_array() && value.size() > 1) {
      for (const Json& part : value) {
        names.try_emplace(label_value(part), fmt::format("label {}", label_value(part)));
      }
      joins_labels = true;
      ++regions;
    } else {
      const std::int64_t label = label_value(value.is_array() ? value.at(0) : value);
      names[label] = key;
      regions += label != 0 ? 1 : 0;
    }
  }
  names.erase(0);
  for (const auto& [value, name] : names) {
    dataset.labels.add(value, name);
  }
  dataset.region_values.resize(joins_labels ? regions : 0);
}

}  // namespace

void LabelSet::add(std::int64_t value, const std::string& name) {
  if (std::ssize(values) == kMostClasses) {
    throw InputError("there are over {} classes, which is the limit", kMostClasses);
  }
  const auto place = std::ranges::lower_bound(values, value) - values.begin();
  // A result lists the classes by name.
  const bool is_taken = name == kObjectName || std::ranges::count(names, name) > 0;
  values.insert(values.begin() + place, value);
  names.insert(names.begin() + place, is_taken ? fmt::format("{} ({})", name, value) : name);
}

std::optional<std::int64_t> LabelSet::position_of(std::int64_t value) const {
  const auto found = std::ranges::lower_bound(values, value);
  return found != values.end() && *found == value ? std::optional(found - values.begin())
                                                  : std::nullopt;
}

DatasetJson read_dataset_json(const Path& path) {
  const Json json = parse_json(read_text(path), path.string());
  DatasetJson dataset{.path = path};
  try {
    read_declared_labels(json.at("labels"), dataset);
    for (std::size_t region = 0; region < dataset.region_values.size(); ++region) {
      dataset.region_values[region] = label_value(json.at("regions_class_order").at(region));
    }
    const Json channels = json.value("channel_names", json.value("modality", Json::object()));
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
      dataset.modalities.push_back(channels.at(std::to_string(channel)).get<std::string>());
    }
  } catch (const Json::exception& fault) {
    throw InputError(
        R"({}: expected "labels" with a whole number for each name, and channels that count from "0" ({}))",
        path.string(), fault.what());
  } catch (const InputError& fault) {
    throw InputError("{}: {}", path.string(), fault.what());
  }
  return dataset;
}

}  // namespace fovea::segment
