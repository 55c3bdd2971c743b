#include "fovea/tasks/classify/model/starting_weights.h"

#include <set>

#include "fovea/base/log.h"
#include "fovea/base/process_group.h"
#include "fovea/io/table/table.h"
#include "fovea/weights/hub/hub.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea::classify {
namespace {

constexpr std::int64_t kImageNetClasses = 1000;

/// A published file has ImageNet's head, or none.
bool is_imagenet_file(const Path& file) {
  const StateDict weights = read_weights(file).weights;
  const std::optional<std::string> head = nn::find_head(weights);
  if (!head) {
    return true;
  }
  const at::Tensor& matrix = weights.at(*head + ".weight");
  return matrix.dim() == 2 && matrix.size(0) == kImageNetClasses;
}

}  // namespace

StartingPoint inspect_start(const InitOptions& init) {
  StartingPoint start{.imagenet = init.pretrained,
                      .trained = init.pretrained || !init.file.empty()};
  if (init.file.empty() || !std::filesystem::exists(init.file)) {
    return start;
  }
  if (std::filesystem::is_directory(init.file) || is_model_file(init.file)) {
    const ModelInfo info = read_model_info(init.file);
    start.imagenet = false;
    if (info.task == "classify") {
      start.earlier = to_model_spec(info, init.file);
    }
  } else {
    start.imagenet = !init.carry_on && is_imagenet_file(init.file);
  }
  return start;
}

void load_starting_weights(TrainingSession& session, const StartingPoint& start,
                           const Architecture& architecture, Network& network) {
  // The trainer hands them on, so only one process downloads.
  if (!is_first_process()) {
    return;
  }
  const InitOptions& init = session.init();
  const bool whole_network = !init.file.empty() && architecture.classes == kImageNetClasses;
  if (!start.imagenet || whole_network) {
    session.load_init(network);
    return;
  }
  const std::string repository = nn::backbone_facts(architecture.backbone).repository;
  const Path file = init.file.empty() ? hub_file(repository) : init.file;
  const StateDict weights =
      nn::imagenet_backbone_weights(read_weights(file).weights, architecture.backbone_options);
  if (init.partial) {
    load_partial(network.backbone(), weights, file.string());
  } else {
    load_strict(network.backbone(), weights, file.string());
  }
  log_info(fmt::format("the backbone starts from {}, under a new head",
                       init.file.empty() ? repository : file.string()));
}

std::vector<Finding> leaks_from_earlier_run(const InitOptions& init, const Study& study,
                                            const std::vector<std::int64_t>& scored) {
  const Path run = std::filesystem::is_directory(init.file) ? init.file : init.file.parent_path();
  if (init.file.empty() || !std::filesystem::exists(run / "config.toml") ||
      !std::filesystem::exists(run / "split.csv")) {
    return {};
  }
  const Table split = read_table(run / "split.csv", {"sample", "subset"});
  const std::size_t sample = split.column("sample");
  const std::size_t subset = split.column("subset");
  std::set<std::string> trained;
  for (const TableRow& row : split.rows) {
    if (parse_subset(row.cells[subset]) == Subset::train) {
      trained.insert(row.cells[sample]);
    }
  }
  std::vector<std::string> files;
  for (const std::int64_t index : scored) {
    if (trained.contains(study.record(index).name)) {
      files.push_back(study.record(index).name);
    }
  }
  if (files.empty()) {
    return {};
  }
  return {{FindingKind::split_leak, Severity::warning,
           fmt::format("the run of --init trained on {} samples with the names of ones that are "
                       "scored here, such as {}; --split {} keeps its split",
                       files.size(), files.front(), split.path.string()),
           files}};
}

}  // namespace fovea::classify
