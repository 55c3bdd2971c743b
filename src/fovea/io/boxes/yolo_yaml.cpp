#include "fovea/io/boxes/yolo_yaml.h"

#include <yaml-cpp/yaml.h>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/table/text_file.h"

namespace fovea {
namespace {

std::string yaml_text(const YAML::Node& node) {
  if (!node.IsScalar() || trim_blanks(node.Scalar()).empty()) {
    throw YAML::Exception(node.Mark(), "expected a name or a path");
  }
  return trim_blanks(node.Scalar());
}

/// One text, a list of them, or nothing.
std::vector<std::string> yaml_texts(const YAML::Node& node) {
  if (!node || node.IsNull() || (node.IsScalar() && node.Scalar().empty())) {
    return {};
  }
  if (!node.IsSequence()) {
    return {yaml_text(node)};
  }
  std::vector<std::string> texts;
  texts.reserve(node.size());
  for (const YAML::Node& element : node) {
    texts.push_back(yaml_text(element));
  }
  return texts;
}

std::vector<std::string> yaml_class_names(const YAML::Node& node) {
  if (node && node.IsScalar()) {
    throw YAML::Exception(node.Mark(), "`names` is one value, expected a list or 'index: name'");
  }
  if (!node || !node.IsMap()) {
    return yaml_texts(node);
  }
  std::vector<std::string> names(node.size());
  for (const auto& entry : node) {
    const std::string key = yaml_text(entry.first);
    const std::int64_t index = parse_integer(key).value_or(-1);
    if (index < 0 || index >= std::ssize(names) || !names[index].empty()) {
      throw YAML::Exception(entry.first.Mark(),
                            fmt::format("the class index is '{}', expected each of 0 to {} once",
                                        key, names.size() - 1));
    }
    names[index] = yaml_text(entry.second);
  }
  return names;
}

YoloDescription describe_yolo(const YAML::Node& document) {
  if (!document.IsMap()) {
    return {};
  }
  YoloDescription description{.names = yaml_class_names(document["names"])};
  if (description.names.empty()) {
    return description;
  }
  if (const YAML::Node count = document["nc"];
      count && parse_real(yaml_text(count)) != static_cast<double>(description.names.size())) {
    throw YAML::Exception(count.Mark(), fmt::format("`nc` is {}, but there are {} names",
                                                    count.Scalar(), description.names.size()));
  }
  description.root = join(yaml_texts(document["path"]), "/");
  for (const std::string key : {"train", "val", "valid", "validation", "test"}) {
    if (const std::vector<std::string> sources = yaml_texts(document[key]); !sources.empty()) {
      description.sources.emplace(key.starts_with("val") ? "val" : key, sources);
    }
  }
  return description;
}

}  // namespace

YoloDescription read_yolo_yaml(const Path& path) {
  try {
    return describe_yolo(YAML::Load(read_text(path)));
  } catch (const YAML::Exception& fault) {
    throw InputError("{}:{}: {}", path.string(), std::max(fault.mark.line, 0) + 1, fault.msg);
  }
}

}  // namespace fovea
