// The maps here are streamed on one and two threads and not on five, so ordinary stores are the
// reference.
#include "fovea/kernels/streaming.h"

#include "fovea/nn/backbones/backbone.h"
#include "support/conv_layers.h"

namespace fovea::nn {
namespace {

TEST(StreamedMaps, AreThoseThatOutgrowTheThreadsCaches) {
  if constexpr (kernels::kBuilt) {
    const int before = at::get_num_threads();
    at::set_num_threads(2);
    on_each_instruction_set([] {
      EXPECT_EQ(kernels::is_worth_streaming(9000, 32), kernels::instruction_set() == "AVX-512");
      EXPECT_FALSE(kernels::is_worth_streaming(9000, 40));
    });
    at::set_num_threads(5);
    EXPECT_FALSE(kernels::is_worth_streaming(9000, 32));
    at::set_num_threads(before);
  }
}

TEST(StreamedMaps, LeaveConvolutionsTheSame) {
  const std::vector<ConvLayer> layers = {{{3, 32, 55, 57}, 48, {3, 3}},
                                         {{3, 48, 55, 57}, 32, {1, 1}},
                                         {{3, 32, 55, 57}, 32, {5, 5}},
                                         {{3, 64, 55, 57}, 32, {3, 3}, {1, 1}, 32},
                                         {{1, 32, 7, 19, 21}, 32, {3, 3, 3}},
                                         {{1, 40, 7, 19, 21}, 32, {3, 3, 3}, {1, 1, 1}, 32},
                                         {{1, 32, 8, 20, 22}, 48, {3, 3, 3}, {2, 2, 2}}};
  for (const ConvLayer& layer : layers) {
    SCOPED_TRACE(layer.name());
    at::manual_seed(1);
    const Tensors given = layer.operands(normal_values, normal_values, normal_values);
    expect_all_close(layer.through_fovea(given), layer.through_aten(given, at::kFloat), 1e-4);
    expect_same_for_any_threads([&] { return layer.through_fovea(given); });
  }
}

TEST(StreamedMaps, LeaveNormsAndDepthwiseLayersTheSame) {
  for (const char* name : {"resnet50", "efficientnet_b0"}) {
    SCOPED_TRACE(name);
    at::manual_seed(1);
    const std::shared_ptr<Backbone> backbone = make_backbone(name);
    const at::Tensor images = at::randn({4, 3, 96, 96});
    expect_same_for_any_threads([&] {
      const at::Tensor features = backbone->forward_stages(images).back();
      return result_and_gradients(features, {backbone->parameters().front()}, features.detach());
    });
  }
}

}  // namespace
}  // namespace fovea::nn
