#include "fovea/tasks/superres/model/layers.h"

#include "fovea/base/text/text.h"
#include "fovea/tasks/superres/model/architecture.h"

namespace fovea::superres {

nn::Conv2d add_convolution(torch::nn::Module& root, const std::string& path, int in, int out,
                           int kernel) {
  const std::vector<std::string> names = split(path, '.');
  torch::nn::Module* parent = &root;
  for (std::size_t level = 0; level + 1 < names.size(); ++level) {
    if (!parent->named_children().contains(names[level])) {
      parent->register_module(names[level], std::make_shared<torch::nn::Module>());
    }
    parent = parent->named_children()[names[level]].get();
  }
  return parent->register_module(
      names.back(),
      nn::Conv2d(nn::Conv2dOptions{.in = in, .out = out, .kernel = kernel, .padding = kernel / 2}));
}

std::vector<ShuffleStage> add_upsampler(torch::nn::Module& root, const std::string& path, int in,
                                        int width, int scale) {
  std::vector<ShuffleStage> stages;
  for (const int factor : shuffle_factors(scale)) {
    const std::string name = fmt::format("{}.{}", path, 2 * stages.size());
    stages.push_back(
        {add_convolution(root, name, stages.empty() ? in : width, factor * factor * width),
         factor});
  }
  return stages;
}

}  // namespace fovea::superres
