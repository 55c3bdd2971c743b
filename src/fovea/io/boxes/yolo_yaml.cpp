#include "fovea/io/boxes/yolo_yaml.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/boxes/typed_yaml.h"
#include "fovea/io/table/text_file.h"

namespace fovea {
namespace {

constexpr int kMostNumberedClasses = 100'000;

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
    if (entry.second.IsNull()) {
      throw YAML::Exception(entry.first.Mark(), fmt::format("the class {} has no name", key));
    }
    names[index] = yaml_text(entry.second);
  }
  return names;
}

std::vector<std::string> numbered_class_names(const YAML::Node& node) {
  const double count = parse_real(yaml_text(node)).value_or(0);
  if (!(count >= 1 && count <= kMostNumberedClasses) || count != std::floor(count)) {
    throw YAML::Exception(node.Mark(), fmt::format("`nc` is {}, expected a count from 1 to {}",
                                                   node.Scalar(), kMostNumberedClasses));
  }
  std::vector<std::string> names(static_cast<std::size_t>(count));
  for (std::size_t index = 0; index < names.size(); ++index) {
    names[index] = fmt::format("class_{}", index);
  }
  return names;
}

/// Python's YAML takes the last of two equal keys, and this library the first.
void require_distinct_keys(const YAML::Node& document) {
  std::set<std::string> keys;
  for (const auto& entry : document) {
    const std::string& key = entry.first.Scalar();
    if (!keys.insert(key).second && entry.first.IsScalar()) {
      const YAML::Node first = document[key];
      if (!first.IsScalar() || !entry.second.IsScalar() ||
          first.Scalar() != entry.second.Scalar()) {
        throw YAML::Exception(entry.first.Mark(),
                              fmt::format("`{}` is there twice; keep one", key));
      }
    }
  }
}

YoloDescription describe_yolo(const YAML::Node& document) {
  if (!document.IsMap()) {
    return {};
  }
  YoloDescription description{.names = yaml_class_names(document["names"])};
  const YAML::Node count = document["nc"];
  if (description.names.empty() && !count) {
    return {};
  }
  for (const std::string key : {"train", "val", "valid", "validation", "test"}) {
    if (const std::vector<std::string> sources = yaml_texts(document[key]); !sources.empty()) {
      description.sources.emplace(key.starts_with("val") ? "val" : key, sources);
    }
  }
  description.is_numbered = description.names.empty();
  // The description of a network has `nc` too.
  if (description.is_numbered && description.sources.empty()) {
    return {};
  }
  require_distinct_keys(document);
  if (description.is_numbered) {
    description.names = numbered_class_names(count);
  } else if (count &&
             parse_real(yaml_text(count)) != static_cast<double>(description.names.size())) {
    throw YAML::Exception(count.Mark(), fmt::format("`nc` is {}, but there are {} names",
                                                    count.Scalar(), description.names.size()));
  }
  description.root = join(yaml_texts(document["path"]), "/");
  return description;
}

}  // namespace

YoloDescription read_yolo_yaml(const Path& path) {
  const std::vector<std::string> lines = read_lines(path);
  try {
    return describe_yolo(YAML::Load(plain_yaml(lines)));
  } catch (const YAML::ParserException& fault) {
    const std::size_t line = std::max(fault.mark.line, 0);
    throw InputError("{}:{}: not valid YAML ({}){}", path.string(),
                     std::min(line + 1, lines.size()), fault.msg, yaml_fault_cause(lines, line));
  } catch (const YAML::Exception& fault) {
    throw InputError("{}:{}: {}", path.string(), std::max(fault.mark.line, 0) + 1, fault.msg);
  }
}

}  // namespace fovea
