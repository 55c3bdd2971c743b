#include "fovea/tasks/classify/model/starting_weights.h"

#include "fovea/base/log/log.h"
#include "fovea/tasks/classify/upgrade.h"
#include "fovea/train/run/weights.h"
#include "fovea/workflow/network_loading.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::classify {
namespace {

constexpr std::int64_t kImageNetClasses = 1000;

/// A published file has ImageNet's head, or none.
bool are_imagenet_weights(const StateDict& weights) {
  const std::optional<std::string> head = nn::find_head(weights);
  if (!head) {
    return true;
  }
  const at::Tensor& matrix = weights.at(*head + ".weight");
  return matrix.dim() == 2 && matrix.size(0) == kImageNetClasses;
}

}  // namespace

StartingPoint inspect_start(const Job& job) {
  StartingPoint start{.imagenet = job.init.pretrained,
                      .trained = job.init.pretrained || !job.init.file.empty()};
  if (job.start) {
    const ModelInfo& info = job.start->info;
    start.imagenet =
        info.task.empty() && !job.init.carry_on && are_imagenet_weights(job.start->weights);
    if (info.task == "classify") {
      start.earlier = to_model_spec(info, job.start->path);
      start.may_hold_rare_text = is_format_1(info);
    }
  }
  return start;
}

void load_published_weights(Network& network) {
  const Architecture& architecture = network.architecture();
  load_imagenet_weights(network.backbone(), architecture.backbone, architecture.backbone_options);
}

void load_starting_weights(const Job& job, const StartingPoint& start, Network& network) {
  const StateDict& weights = job.start.value().weights;
  if (!start.imagenet || network.architecture().classes == kImageNetClasses) {
    load_weights(job, network, weights);
    return;
  }
  load_weights(job, network.backbone(),
               nn::imagenet_backbone_weights(weights, network.architecture().backbone_options));
  log_info(fmt::format("the backbone starts from {}, under a new head", job.init.file.string()));
}

}  // namespace fovea::classify
