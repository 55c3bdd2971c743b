#include "fovea/tasks/denoise/denoiser.h"

#include <ATen/ATen.h>

#include "fovea/base/log/progress.h"
#include "fovea/infer/symmetries.h"
#include "fovea/infer/tiling.h"
#include "fovea/tasks/denoise/blind_spots.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/workflow/network_loading.h"

namespace fovea::denoise {
namespace {

constexpr std::int64_t kWindowSide = 768;
constexpr std::int64_t kWindowSide3d = 128;

}  // namespace

Levels::Levels(const Planes& planes)
    : mean(at::zeros({planes.values.size(0), 1, 1, 1})), deviation(at::zeros_like(mean)) {
  for (std::int64_t channel = 0; channel < mean.size(0); ++channel) {
    const at::Tensor all = planes.values[channel];
    const at::Tensor data =
        planes.missing.defined() ? all.masked_select(~planes.missing[channel]) : all;
    if (data.numel() > 0) {
      const auto [own_deviation, own_mean] = at::std_mean(data, false);
      mean[channel].fill_(own_mean);
      deviation[channel].fill_(own_deviation);
    }
  }
}

ModelInfo to_model_info(const Architecture& architecture) {
  return {.task = kTaskName, .architecture = fields_to_json(architecture)};
}

Architecture architecture_of(const ModelFile& model) {
  return read_metadata(model.path, [&] {
    Architecture found;
    fields_from_json(found, model.info.architecture);
    if (found.axes < 2 || found.axes > 3 || found.width < 1 || found.width > 256 ||
        found.levels < 2 || found.levels > 5) {
      throw InputError("the network's sizes are out of range");
    }
    return found;
  });
}

Denoiser::Denoiser(const Job& job) : machine_(job.machine) {
  for (const ModelFile& model : job.models) {
    networks_.push_back(trained_network<Network>(model.weights, model.path, machine_.device,
                                                 architecture_of(model)));
    if (const int own = networks_.back()->architecture().axes; own != axes()) {
      throw InputError(
          "{}: it is a {}-D network, and {} a {}-D one; an ensemble needs the same --dimensions in "
          "all",
          model.path.string(), own, job.models.front().path.string(), axes());
    }
  }
}

Denoiser Denoiser::with_views(int views) const {
  Denoiser chosen = *this;
  chosen.views_ = views;
  return chosen;
}

Findings Denoiser::check(const Study& study, const Indices& indices) const {
  return axes() == 3 ? flat_image_findings(study, indices) : Findings();
}

infer::Tiling Denoiser::tiling() const {
  const std::int64_t reach = std::ranges::max(networks_, {}, &Network::reach)->reach();
  const std::int64_t side = std::max(axes() == 2 ? kWindowSide : kWindowSide3d, 3 * reach);
  return {std::vector(axes(), side), std::vector(axes(), 2 * reach)};
}

at::Tensor Denoiser::run(const at::Tensor& values) const {
  const at::NoGradGuard no_gradients;
  std::vector<infer::DenseModel> members;
  for (const std::shared_ptr<Network>& network : networks_) {
    members.emplace_back([&](const at::Tensor& window) {
      const Autocast autocast(machine_);
      return network->forward(window.unsqueeze(0).unsqueeze(0).to(machine_.device))[0][0].cpu();
    });
  }
  std::vector<infer::View> views = infer::views_of(infer::square_symmetries());
  views.resize(views_);
  const infer::DenseModel whole =
      infer::tiled(infer::with_views(infer::mean_of(members), views), tiling());
  at::Tensor results = at::empty_like(values);
  const at::Tensor inputs = values.flatten(0, 3 - axes());
  for (std::int64_t part = 0; part < inputs.size(0); ++part) {
    results.flatten(0, 3 - axes())[part].copy_(whole(inputs[part]));
  }
  if (!results.isfinite().all().item<bool>()) {
    throw InputError(
        "the model gives values that are not finite; train it again with a lower --lr");
  }
  return results;
}

at::Tensor Denoiser::denoise(const Image& image) const {
  const Planes noisy = planes_of(image);
  const Levels levels(noisy);
  return pixels_like(levels.undo(run(levels.apply(noisy.values))), image);
}

void Denoiser::predict(const Study& study, const Indices& indices, Purpose purpose,
                       const PredictionSink& sink) const {
  const bool guesses = purpose != Purpose::prediction && !has_clean_images(study);
  Progress progress("denoising", std::ssize(indices));
  const auto work = [&](std::int64_t job) {
    const Image image = study.image(indices[job]);
    Parcel parcel;
    if (!guesses || purpose == Purpose::out_of_fold) {
      parcel.tensors.set(kDenoisedField, denoise(image));
    }
    if (guesses) {
      const Planes noisy = planes_of(image);
      const Levels levels(noisy);
      const at::Tensor spots = regular_spots(noisy.values.sizes(), axes());
      parcel.tensors.set(
          kGuessesField,
          levels.undo(run(with_spots_hidden(levels.apply(noisy.values), spots, axes()))));
    }
    return parcel;
  };
  share_out(std::ssize(indices), Audience::first, work,
            [&](std::int64_t job, const Parcel& parcel) {
              sink(indices[job], parcel.tensors);
              progress.advance();
            });
}

Findings flat_image_findings(const Study& study, const Indices& indices) {
  Findings findings;
  for (const std::int64_t index : indices) {
    const Case& flat = study[index];
    if (flat.facts().frames == 1 || flat.facts().described.time_points > 1) {
      findings.push_back({FindingKind::unsuited,
                          Severity::error,
                          fmt::format("{}: it is no single volume, and a 3-D network takes those; "
                                      "train with --dimensions 2",
                                      flat.place()),
                          {flat.name}});
    }
  }
  return findings;
}

}  // namespace fovea::denoise
