#include "fovea/nn/ops/norm/shared_statistics.h"

#include "fovea/base/process_group.h"
#include "fovea/nn/ops/kernel_call.h"

namespace fovea::nn {
namespace {

thread_local const BatchPart* current_batch_part = nullptr;

struct SharedNormFunction : torch::autograd::Function<SharedNormFunction> {
  struct Call {
    PooledMoments moments;
    double eps = 0;

    at::Tensor apply(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) const {
      return std::get<0>(at::native_batch_norm(x, weight, bias, moments.mean, moments.variance,
                                               /*training=*/false, /*momentum=*/0, eps));
    }
  };

  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& x,
                            const at::Tensor& weight, const at::Tensor& bias, const Call& call) {
    context->save_for_backward({x, weight});
    Remembered<Call>::put(context, call);
    return call.apply(x, weight, bias);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& incoming) {
    const Call& call = Remembered<Call>::get(context);
    const PooledMoments& moments = call.moments;
    const torch::autograd::variable_list saved = context->get_saved_variables();
    const at::Tensor& x = saved[0];
    const at::Tensor& weight = saved[1];
    const at::Tensor inverse = (moments.variance + call.eps).rsqrt();
    // First as if the statistics were constants.
    const auto [dx, dweight, dbias] = at::native_batch_norm_backward(
        incoming[0], x, weight, moments.mean, moments.variance, moments.mean, inverse,
        /*train=*/false, call.eps, {true, true, true});

    // What flows through them is an affine function of the normalised input.
    const at::Tensor sums = at::stack({dweight, dbias}).to(at::kDouble);
    process_group()->sum(sums);
    if (moments.own_count > 0) {
      const at::Tensor affine = (sums / -moments.count).to(weight.scalar_type()) * weight * inverse;
      dx.add_(call.apply(x, affine[0], affine[1]));
    }
    return {dx, dweight, dbias, {}};
  }
};

}  // namespace

SharedStatistics::SharedStatistics(BatchPart part) : part_(part) {
  current_batch_part = process_group() != nullptr ? &part_ : nullptr;
}
SharedStatistics::~SharedStatistics() { current_batch_part = nullptr; }
const BatchPart* SharedStatistics::current() { return current_batch_part; }

PooledMoments pool_moments(const at::Tensor& input, const at::Tensor& mean,
                           const at::Tensor& variance) {
  const std::int64_t rows = input.numel() / input.size(1);
  const double own_count = current_batch_part->is_stand_in ? 0 : static_cast<double>(rows);
  // In float64, squares about zero keep the variance even under a large mean.
  const at::Tensor centre = mean.to(at::kDouble);
  const at::Tensor sums =
      at::stack({at::ones_like(centre), centre, centre.square().add_(variance)}).mul_(own_count);
  process_group()->sum(sums);
  const at::Tensor count = sums[0][0];
  const at::Tensor means = sums / count;
  return {.mean = means[1].to(mean.scalar_type()),
          .variance = (means[2] - means[1].square()).clamp_min_(0).to(mean.scalar_type()),
          .count = count,
          .own_count = own_count};
}

void pool_gradient_sums(const PooledMoments& moments, std::span<double> sums) {
  const at::Tensor own = at::from_blob(sums.data(), {std::ssize(sums)}, at::kDouble);
  // A copy, as the backend may hold on to it after a failure.
  const at::Tensor all = own.clone();
  process_group()->sum(all);
  own.copy_(all * (moments.own_count / moments.count.item<double>()));
}

at::Tensor normalise_with(const PooledMoments& moments, const at::Tensor& input,
                          const at::Tensor& weight, const at::Tensor& bias, double eps) {
  return SharedNormFunction::apply(input, weight, bias, SharedNormFunction::Call{moments, eps});
}

}  // namespace fovea::nn
