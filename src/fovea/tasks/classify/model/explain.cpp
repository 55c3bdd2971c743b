#include "fovea/tasks/classify/model/explain.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/utils.h>

#include "fovea/base/files/file_names.h"
#include "fovea/base/progress.h"
#include "fovea/base/text.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/classify/data/frames.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/train/parallel/sharing.h"

namespace fovea::classify {
namespace {

/// `logit_of` reads the outputs of the network's head.
at::Tensor heat_of_logit(const Classifier& model, const Image& image, const at::Tensor& table,
                         Evidence evidence,
                         const std::function<at::Tensor(const Fields&)>& logit_of) {
  Network& network = *model.network;
  const Preprocessing& steps = model.spec->images;
  const at::Device device = network.parameters().front().device();
  at::Tensor map;
  {
    const torch::NoGradGuard no_grad;
    map = network.feature_map(prepare_image(image, steps).unsqueeze(0).to(device));
  }
  const at::AutoGradMode with_grad(true);
  map = map.detach().requires_grad_();

  const at::Tensor logit = logit_of(network.head(map, {{"table", table.unsqueeze(0).to(device)}}));
  const at::Tensor gradient = torch::autograd::grad({logit}, {map}).front();
  const at::Tensor votes = (gradient.mean({2, 3}, true) * map.detach()).sum(1)[0].cpu();
  const at::Tensor coarse = (evidence == Evidence::positive ? votes : votes - votes.mean()).relu();

  if (steps.fit == "stretch") {
    return resize_bilinear(coarse.unsqueeze(2), image.height(), image.width()).squeeze(2);
  }
  return warp_image(resize_bilinear(coarse.unsqueeze(2), steps.size, steps.size),
                    input_to_image(steps, image.height(), image.width()),
                    {image.height(), image.width()})
      .squeeze(2);
}

}  // namespace

Image explained_frame(const Image& image, const ModelSpec& spec) {
  return frame_of(image, spec.images.used_frames(image.frames()) / 2);
}

at::Tensor grad_cam(const Classifier& model, const Image& image, const Case& listed,
                    std::int64_t label, Evidence evidence) {
  return heat_of_logit(model, image, model.spec->table.encode(listed), evidence,
                       [&](const Fields& outputs) { return outputs["logits"][0][label]; });
}

at::Tensor grad_cam_of_features(const Classifier& model, const Image& image,
                                const at::Tensor& gradient) {
  return heat_of_logit(model, image, at::zeros({0}), Evidence::above_average,
                       [&](const Fields& outputs) { return outputs["features"][0].dot(gradient); });
}

at::Tensor scaled_to_one(const at::Tensor& heat) { return heat / heat.max().clamp_min(1e-30); }

at::Tensor heat_overlay(const Image& image, const at::Tensor& heat) {
  const std::int64_t colours = colour_channels(image);
  const at::Tensor shown = colours == 1 || colours == 3
                               ? display_values(image, 3)
                               : display_values(image, image.channels()).mean(2, true);
  const at::Tensor colour =
      at::stack({at::ones_like(heat), (2 * heat - 1).clamp_min(0), at::zeros_like(heat)}, 2);
  const at::Tensor opacity = 0.5 * heat.unsqueeze(2);
  return ((shown * (1 - opacity) + colour * opacity) * 255).round().to(at::kByte).contiguous();
}

void write_explanations(const Path& folder, const std::vector<Classifier>& models,
                        const Study& study, const std::vector<std::int64_t>& labels) {
  Progress progress("explaining", study.size());
  UniqueNames stems;

  const auto draw = [&](std::int64_t index) -> Parcel {
    const Image image = explained_frame(study.image(index), *models.front().spec);
    at::Tensor heat = at::zeros({image.height(), image.width()});
    for (const Classifier& model : models) {
      heat += scaled_to_one(grad_cam(model, image, study[index], labels[index]));
    }
    return {{{"picture", heat_overlay(image, scaled_to_one(heat))}}};
  };
  share_out(study.size(), Audience::first, draw, [&](std::int64_t index, const Parcel& drawn) {
    const std::string& name = models.front().spec->classes[labels[index]];
    const std::string stem = stems.claim(without_image_suffix(study[index].file().filename()));
    const std::string ending = fmt::format("-gradcam-{}.png", safe_file_name(name));
    write_png(folder / fitting_file_name(stem, ending), drawn.tensors["picture"]);
    progress.advance();
  });
}

}  // namespace fovea::classify
