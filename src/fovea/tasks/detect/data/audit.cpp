#include "fovea/tasks/detect/data/audit.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"

namespace fovea::detect {
namespace {

constexpr std::int64_t kFewObjects = 5;

/// Empty if the scene has the files that it needs.
std::optional<std::string> missing_part(const Scene& scene, bool subset_has_labels) {
  if (scene.image.empty()) {
    return scene.origin.empty()
               ? fmt::format("{}: there is no image for this label file", scene.labels.string())
               : fmt::format("{}: there is no image with the id '{}'", scene.origin, scene.id);
  }
  if (scene.labels.empty() && !scene.yolo_names && subset_has_labels) {
    return fmt::format("{}: it has no label file; an image without objects needs an empty one",
                       scene.image.string());
  }
  return std::nullopt;
}

std::vector<double> range_of_deep_images(const std::vector<ImageFacts>& all) {
  std::vector<double> range;
  for (const ImageFacts& facts : all) {
    if (facts.readable && facts.type != at::kByte) {
      range = range.empty() ? std::vector{facts.minimum, facts.maximum}
                            : std::vector{std::min(range[0], facts.minimum),
                                          std::max(range[1], facts.maximum)};
    }
  }
  return range;
}

void require_labels(const Scenes& scenes) {
  for (const std::optional<Subset> subset :
       {std::optional<Subset>(), std::optional(Subset::train), std::optional(Subset::val),
        std::optional(Subset::test)}) {
    const auto first = std::ranges::find(scenes, subset, &Scene::subset);
    if (first != scenes.end() && !first->image.empty() && !has_labels(scenes, subset)) {
      throw InputError(
          "{}: none of these images has a label file, expected in a folder labelTxt, labels or "
          "Annotations beside that of the images",
          first->image.parent_path().string());
    }
  }
}

/// Leaves unreadable scenes in, so that the indices of `twins` still hold.
SceneSet read_all_files(Layout layout, const DataOptions& data, const LabelSettings& labels,
                        const PixelFormat& format, std::vector<TwinPair>* twins) {
  SceneSet set{.scenes = std::move(layout.scenes)};
  require_labels(set.scenes);
  remove_incomplete(set.scenes, data.skip_unreadable, set.findings);
  ImageAudit images =
      look_at_images(set.scenes, data, format, twins ? TwinSearch::near : TwinSearch::exact);
  set.findings.insert(set.findings.end(), images.findings.begin(), images.findings.end());
  for (Scene& scene : set.scenes) {
    if (scene.extent.width == 0) {
      scene.labels.clear();
    }
  }
  set.classes = read_labels(set.scenes, layout.classes, labels, set.findings);
  set.deep_range = range_of_deep_images(images.facts);
  if (twins != nullptr) {
    *twins = std::move(images.twins);
  }
  return set;
}

/// "2 plane, 1 ship": what twins must agree on.
std::string object_counts_text(const Scene& scene, const ClassNames& classes) {
  std::map<int, std::int64_t> counts;
  for (const Object& object : scene.objects) {
    ++counts[object.label];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [label, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, classes[label]));
  }
  return parts.empty() ? "no objects" : join(parts, " + ");
}

void add_twin_findings(SceneSet& set, const std::vector<TwinPair>& twins) {
  std::vector<std::string> files;
  std::vector<std::string> contents;
  std::vector<Subset> subsets;
  for (const Scene& scene : set.scenes) {
    files.push_back(scene.image.string());
    contents.push_back(object_counts_text(scene, set.classes));
    subsets.push_back(scene.subset.value_or(Subset::train));
  }
  const std::vector<Finding> found = twin_findings(twins, files, contents, subsets);
  set.findings.insert(set.findings.end(), found.begin(), found.end());
}

/// The indices of the tiles of each source scene.
std::map<std::string, std::vector<std::int64_t>> tiles_by_source(const Scenes& scenes) {
  std::map<std::string, std::vector<std::int64_t>> sources;
  std::multimap<std::string, std::int64_t> whole;
  for (std::int64_t i = 0; i < std::ssize(scenes); ++i) {
    if (const std::optional<TileName> tile = parse_tile_name(scenes[i].id)) {
      sources[tile->scene].push_back(i);
    } else {
      whole.emplace(scenes[i].id, i);
    }
  }
  for (const auto& [id, index] : whole) {
    if (sources.contains(id)) {
      sources[id].push_back(index);
    }
  }
  return sources;
}

void add_source_leak(SceneSet& set, const std::string& source,
                     const std::vector<std::int64_t>& tiles) {
  std::map<Subset, std::string> one_of_each;
  for (const std::int64_t i : tiles) {
    one_of_each.emplace(set.scenes[i].subset.value_or(Subset::train), set.scenes[i].image.string());
  }
  if (one_of_each.size() > 1) {
    std::vector<std::string> subsets;
    std::vector<std::string> files;
    for (const auto& [subset, file] : one_of_each) {
      subsets.push_back(subset_name(subset));
      files.push_back(file);
    }
    set.findings.push_back({FindingKind::split_leak, Severity::warning,
                            fmt::format("parts of the scene '{}' are in {}: {}", source,
                                        join(subsets, " and "), join(files, ", ")),
                            files});
  }
}

void add_rare_classes(SceneSet& set) {
  std::vector<std::int64_t> all(set.classes.size());
  std::vector<std::int64_t> trained(set.classes.size());
  std::vector<std::string> first_file(set.classes.size());
  for (const Scene& scene : set.scenes) {
    for (const Object& object : scene.objects) {
      if (all[object.label]++ == 0) {
        first_file[object.label] = scene.labels.string();
      }
      trained[object.label] += scene.subset.value_or(Subset::train) == Subset::train ? 1 : 0;
    }
  }
  for (std::size_t label = 0; label < all.size(); ++label) {
    if (trained[label] >= kFewObjects) {
      continue;
    }
    Finding finding{FindingKind::rare_class, Severity::warning,
                    fmt::format("the class '{}' has {} objects, and {} of them to train on",
                                set.classes[label], all[label], trained[label])};
    if (all[label] > 0) {
      finding.message += "; the first is in " + first_file[label];
      finding.files = {first_file[label]};
    }
    set.findings.push_back(finding);
  }
}

}  // namespace

Layout training_layout(const DataOptions& data) {
  Layout layout = find_layout(data.data);
  const auto leave_out = [&](Subset subset, const char* reason) {
    if (const std::size_t count = std::erase_if(
            layout.scenes, [&](const Scene& scene) { return scene.subset == subset; })) {
      log_info(fmt::format("leaving out the {} {} images of {}: {}", count, subset_name(subset),
                           data.data.string(), reason));
    }
  };
  if (!has_labels(layout.scenes, Subset::test)) {
    leave_out(Subset::test, "they have no labels");
  }
  if (data.val.empty()) {
    return layout;
  }
  leave_out(Subset::val, "--val takes their place");
  const Layout val = find_layout(data.val);
  const Scenes scenes = scenes_to_score(val.scenes, {Subset::val, Subset::test}, data.val);
  std::set<Path> images;
  for (const Scene& scene : scenes) {
    images.insert(absolute_path(scene.image));
  }
  // `--val` may name the test subset of DATA itself, which is then no leak.
  std::erase_if(layout.scenes, [&](const Scene& scene) {
    return scene.subset == Subset::test && images.contains(absolute_path(scene.image));
  });
  for (Scene scene : scenes) {
    scene.name = kValidationPrefix + scene.name;
    scene.subset = Subset::val;
    layout.scenes.push_back(std::move(scene));
  }
  if (!layout.classes.empty()) {
    layout.classes.insert(layout.classes.end(), val.classes.begin(), val.classes.end());
  }
  return layout;
}

void remove_incomplete(Scenes& scenes, bool skip_unreadable, std::vector<Finding>& findings) {
  std::set<std::optional<Subset>> labelled;
  for (const Scene& scene : scenes) {
    if (!scene.labels.empty()) {
      labelled.insert(scene.subset);
    }
  }
  std::erase_if(scenes, [&](const Scene& scene) {
    const std::optional<std::string> cause = missing_part(scene, labelled.contains(scene.subset));
    if (cause) {
      const Path& file = scene.image.empty() ? scene.labels : scene.image;
      findings.push_back({FindingKind::missing,
                          skip_unreadable ? Severity::warning : Severity::error,
                          *cause,
                          {file.empty() ? scene.id : file.string()}});
    }
    return cause.has_value();
  });
}

ImageAudit look_at_images(Scenes& scenes, const DataOptions& data, const PixelFormat& format,
                          TwinSearch twins) {
  require_valid(format);
  std::vector<Path> files;
  files.reserve(scenes.size());
  for (const Scene& scene : scenes) {
    files.push_back(scene.image);
  }
  ImageAudit audit = audit_images(files, {.read = {.accept_truncated = data.accept_truncated},
                                          .skip_unreadable = data.skip_unreadable,
                                          .twins = twins,
                                          .on_image = [&](std::int64_t, const Image& image) {
                                            require_usable(image, format);
                                          }});
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    const ImageFacts& facts = audit.facts[i];
    scenes[i].extent = {facts.width, facts.height};
    scenes[i].orientation = facts.orientation;
    scenes[i].checksum = facts.checksum;
  }
  return audit;
}

void remove_unreadable(Scenes& scenes) {
  std::erase_if(scenes, [](const Scene& scene) { return scene.extent.width == 0; });
}

SceneSet read_scenes(Layout layout, const DataOptions& data, const LabelSettings& labels,
                     const PixelFormat& format) {
  SceneSet set = read_all_files(std::move(layout), data, labels, format, nullptr);
  remove_unreadable(set.scenes);
  return set;
}

SceneSet audit_scenes(Layout layout, const DataOptions& data, const LabelSettings& labels,
                      const PixelFormat& format) {
  std::vector<TwinPair> twins;
  SceneSet set = read_all_files(std::move(layout), data, labels, format, &twins);
  add_twin_findings(set, twins);
  std::vector<std::vector<std::int64_t>> together = twin_groups(twins);
  for (const auto& [source, tiles] : tiles_by_source(set.scenes)) {
    add_source_leak(set, source, tiles);
    together.push_back(tiles);
  }
  const std::vector<std::int64_t> groups = merge_groups(std::ssize(set.scenes), together);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    set.scenes[i].group = groups[i];
  }
  remove_unreadable(set.scenes);
  add_rare_classes(set);
  return set;
}

void accept_findings(const std::vector<Finding>& findings) {
  require_no_errors(findings);
  for (const std::string& line : summarize_warnings(findings)) {
    log_warning(line);
  }
}

}  // namespace fovea::detect
