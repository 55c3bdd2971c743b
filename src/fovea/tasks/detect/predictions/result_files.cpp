#include "fovea/tasks/detect/predictions/result_files.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/text/text.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/io/folder.h"
#include "fovea/io/table/text_file.h"
#include "fovea/tasks/detect/geometry/suppression.h"
#include "fovea/tasks/detect/geometry/tiling.h"

namespace fovea::detect {
namespace {

constexpr std::string_view kResultPrefix = "Task1_";
constexpr std::size_t kResultNumbers = 9;
constexpr std::size_t kResultFaultsShown = 100;

std::string result_file_stem(const std::string& name) {
  return safe_file_name(std::string(kResultPrefix) + name);
}

/// For a class whose plain stem another class has too, as "cell<5" and "cell>5" do, or where
/// a file system takes "K" and "k" for one name.
std::string distinct_file_stem(const std::string& name) {
  return result_file_stem(fmt::format("{}-{}", name, checksum_text(checksum(name))));
}

bool is_result_file(const Path& path) {
  const std::string name = lowercase(path.filename().string());
  return name.starts_with(lowercase(kResultPrefix)) && name.ends_with(".txt");
}

std::vector<Path> result_files_at(const Path& path) {
  std::vector<Path> files =
      std::filesystem::is_directory(path) ? list_files(path) : std::vector{path};
  std::erase_if(files, [](const Path& file) { return !is_result_file(file); });
  return files;
}

std::vector<Path> find_result_files(const Path& path) {
  if (!std::filesystem::exists(path)) {
    throw InputError("{}: no such file or folder", path.string());
  }
  std::vector<Path> files = result_files_at(path);
  if (files.empty()) {
    throw InputError("{}: found no file named Task1_<class>.txt", path.string());
  }
  return files;
}

/// The class of each result file. One that is not yet among `classes` is added.
class ResultFileLabels {
 public:
  explicit ResultFileLabels(ClassNames& classes) : classes_(classes) {
    for (int label = 0; label < std::ssize(classes); ++label) {
      stems_.add(result_file_stem(classes[label]), label);
      stems_.add(distinct_file_stem(classes[label]), label);
    }
  }

  int of(const Path& file) {
    const std::string stem = file.stem().string();
    const std::vector<int> labels = stems_.find(stem);
    if (labels.size() > 1) {
      throw InputError("{}: it could hold the class '{}' or '{}'; name it {}.txt or {}.txt",
                       file.string(), classes_[labels[0]], classes_[labels[1]],
                       distinct_file_stem(classes_[labels[0]]),
                       distinct_file_stem(classes_[labels[1]]));
    }
    if (!labels.empty()) {
      return labels[0];
    }
    const auto label = static_cast<int>(classes_.size());
    classes_.push_back(stem.substr(kResultPrefix.size()));
    stems_.add(stem, label);
    return label;
  }

 private:
  ClassNames& classes_;
  ClassIndex stems_;
};

void add_result_line(const std::string& line, int label, Results& results) {
  const std::vector<std::string> words = split_words(line);
  if (words.empty()) {
    return;
  }
  if (words.size() <= kResultNumbers) {
    throw InputError("found {} values, expected 'id score x1 y1 x2 y2 x3 y3 x4 y4'", words.size());
  }
  // From the right, as an id may hold spaces.
  const auto numbers = std::span(words).last(kResultNumbers);
  const std::optional<double> score = parse_real(numbers[0]);
  if (!score || !std::isfinite(*score)) {
    throw InputError("the score is '{}', expected a finite number", numbers[0]);
  }
  const Quad corners = quad_from(parse_corners(numbers.subspan(1)));
  std::size_t id_end = line.size();
  for (const std::string& number : numbers | std::views::reverse) {
    id_end = line.rfind(number, id_end - number.size());
  }
  results[trim_blanks(std::string_view(line).substr(0, id_end))].push_back(
      {corners, label, *score});
}

Findings unit_findings(const Results& results, const Path& path) {
  double reach = 0;
  for (const auto& entry : results) {
    for (const Detection& detection : entry.second) {
      const Bounds box = bounds_of(detection.corners);
      reach = std::max({reach, box.right, box.bottom});
    }
  }
  if (reach == 0 || reach > kMostRelativeReach) {
    return {};
  }
  return {{FindingKind::unsuited,
           Severity::warning,
           fmt::format("{}: no coordinate exceeds {:g}, as if they were shares of the image's size "
                       "and not pixels",
                       path.string(), reach),
           {path.string()}}};
}

}  // namespace

void write_results(const Path& folder, const Results& results, const ClassNames& classes) {
  std::vector<std::string> texts(classes.size());
  for (const auto& [id, detections] : results) {
    for (const Detection& detection : detections) {
      std::string& text = texts[detection.label];
      text += fmt::format("{} {}", id, static_cast<float>(detection.score));
      for (const Point& corner : detection.corners) {
        text += fmt::format(" {:.1f} {:.1f}", corner.x, corner.y);
      }
      text += '\n';
    }
  }
  std::map<std::string, int> uses;
  for (const std::string& name : classes) {
    ++uses[class_key(result_file_stem(name))];
  }
  for (std::size_t label = 0; label < classes.size(); ++label) {
    const std::string plain = result_file_stem(classes[label]);
    const std::string stem =
        uses[class_key(plain)] > 1 ? distinct_file_stem(classes[label]) : plain;
    write_file(folder / (stem + ".txt"), texts[label]);
  }
}

std::string result_id(const std::string& stem) {
  const std::string text = escaped_utf8(stem);
  const std::string inner = trim_blanks(text);
  const std::size_t first = text.find(inner);
  std::string id;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool is_lost = byte < ' ' || at < first || at >= first + inner.size();
    id += is_lost ? fmt::format("\\x{:02x}", byte) : std::string(1, text[at]);
  }
  return id;
}

ClassNames classes_of_result_files(const Path& path) {
  std::set<std::string> names;
  for (const Path& file : result_files_at(path)) {
    names.insert(class_word(file.stem().string().substr(kResultPrefix.size())));
  }
  names.erase("");
  return {names.begin(), names.end()};
}

Results read_results(const Path& path, ClassNames& classes, Findings& findings) {
  Results results;
  std::vector<std::string> faults;
  std::map<int, Path> file_of_label;
  ResultFileLabels labels(classes);
  for (const Path& file : find_result_files(path)) {
    const int label = labels.of(file);
    if (const auto [other, is_new] = file_of_label.emplace(label, file); !is_new) {
      faults.push_back(fmt::format("{} and {} hold the same class, expected one file",
                                   other->second.string(), file.string()));
    }
    std::int64_t number = 0;
    for (const std::string& line : read_lines(file)) {
      ++number;
      try {
        add_result_line(line, label, results);
      } catch (const InputError& fault) {
        faults.push_back(fmt::format("{}:{}: {}", file.string(), number, fault.what()));
      }
    }
  }
  if (faults.size() > kResultFaultsShown) {
    const std::size_t hidden = faults.size() - kResultFaultsShown;
    faults.resize(kResultFaultsShown);
    faults.push_back(fmt::format("and {} more malformed lines", hidden));
  }
  if (!faults.empty()) {
    throw InputError(join(faults, "\n"));
  }
  for (int label = 0; label < std::ssize(classes); ++label) {
    if (!file_of_label.contains(label)) {
      findings.push_back({FindingKind::missing,
                          Severity::warning,
                          fmt::format("{}: there is no {}.txt, so that class has no detections",
                                      path.string(), result_file_stem(classes[label])),
                          {path.string()}});
    }
  }
  append(findings, unit_findings(results, path));
  return results;
}

Results merge_tile_results(const Results& results, const std::string& tile_names, double nms_iou,
                           const std::set<std::string>& keep) {
  Results merged;
  std::set<std::string> tiled_scenes;
  for (const auto& [id, detections] : results) {
    const std::optional<TileName> name = keep.contains(id) ? std::nullopt : parse_tile_name(id);
    const Tile tile = name ? Tile{scale_of(*name, tile_names), name->left, name->top} : Tile();
    Detections& all = merged[name ? *tiled_scenes.insert(result_id(name->scene)).first : id];
    for (const Detection& detection : detections) {
      all.push_back({to_scene(detection.corners, tile), detection.label, detection.score});
    }
  }
  for (const std::string& scene : tiled_scenes) {
    merged[scene] = suppress_overlaps(std::move(merged[scene]), nms_iou);
  }
  return merged;
}

}  // namespace fovea::detect
