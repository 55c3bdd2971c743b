// EDSR and MDSR (Lim et al., arXiv:1707.02921), RCAN (Zhang et al., arXiv:1807.02758), RDN and
// IRL's branches (Aadil et al., arXiv:1808.07110), under the tensor names of their authors' weight
// files.
#pragma once

#include <torch/nn/module.h>

#include <memory>
#include <vector>

#include "fovea/tasks/superres/model/architecture.h"

namespace fovea::superres {

/// The mean of DIV2K's RGB images, as a share of the range.
std::vector<double> div2k_mean();

class Edsr;
class Rdn;

class Network : public torch::nn::Module {
 public:
  /// Values are in 0..`range`. `mean`, a share of that for each channel, is taken off on entry and
  /// added on exit; these shifts are buffers, so they are loaded and saved but never learn.
  Network(const Architecture& architecture, double range, const std::vector<double>& mean);

  /// low: [N, C, H, W]. Gives the master's output and then each branch's, as float32
  /// [N, C, scale H, scale W]; their sum is the result.
  std::vector<at::Tensor> forward(const at::Tensor& low, int scale) const;

  /// Lets only the last branch learn.
  void freeze_earlier_branches();
  /// Makes a branch's output zero, so that adding it changes nothing until it has learned.
  void silence_branch(int branch);

  const Architecture& architecture() const { return architecture_; }
  double range() const { return range_; }

 private:
  Architecture architecture_;
  double range_;
  /// The master first.
  std::vector<std::shared_ptr<Edsr>> branches_;
  /// In their place.
  std::shared_ptr<Rdn> rdn_;
};

/// The sum of the first `count` of Network::forward()'s outputs; `count` is at least 1.
at::Tensor sum_of_branches(const std::vector<at::Tensor>& outputs, std::size_t count);

}  // namespace fovea::superres
