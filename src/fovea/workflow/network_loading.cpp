#include "fovea/workflow/network_loading.h"

#include "fovea/base/log/log.h"
#include "fovea/weights/hub/hub.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea {

void load_imagenet_weights(nn::Backbone& backbone, const std::string& name,
                           const nn::BackboneOptions& options) {
  const std::string& repository = nn::backbone_facts(name).repository;
  const Path file = hub_file(repository);
  load_strict(backbone, nn::imagenet_backbone_weights(read_weights(file).weights, options),
              file.string());
  log_info(fmt::format("the backbone starts from {}, under a new head", repository));
}

}  // namespace fovea
