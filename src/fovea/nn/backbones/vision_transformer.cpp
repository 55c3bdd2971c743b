// The vision transformer of DINOv2 (Oquab et al., 2024), with the names of Hugging Face's
// Dinov2Model. It has no stochastic depth.

#include <torch/types.h>

#include "fovea/base/error.h"
#include "fovea/nn/backbones/parts.h"
#include "fovea/nn/layers/container.h"
#include "fovea/nn/layers/mlp.h"
#include "fovea/nn/ops/attention.h"

namespace fovea::nn {
namespace {

struct TransformerShape {
  std::int64_t width = 0;
  std::int64_t heads = 0;
  int depth = 0;
  std::int64_t patch = 14;
  /// Patches along a side of the images that the positions were learnt for.
  std::int64_t grid = 37;

  /// Each cell of the map has the class token beside its own.
  BackboneStage stage() const { return {.width = 2 * width, .stride = patch}; }
};

constexpr double kTransformerStart = 0.02;

LayerNorm transformer_norm(std::int64_t width) { return LayerNorm(width, 1e-6); }

Linear transformer_linear(std::int64_t in, std::int64_t out) {
  return with_normal_start(Linear(in, out), kTransformerStart);
}

class TokenEmbeddingImpl : public torch::nn::Module {
 public:
  TokenEmbeddingImpl(const TransformerShape& shape, std::int64_t channels)
      : grid_(shape.grid),
        class_token_(register_parameter("cls_token", torch::empty({1, 1, shape.width}))),
        // Fixed, as a few hundred images cannot improve on them, and a GPU's gradient of their
        // resampling does not repeat exactly.
        positions_(register_buffer("position_embeddings",
                                   torch::empty({1, 1 + (grid_ * grid_), shape.width}))),
        projection_(
            register_module("patch_embeddings", Container())
                ->register_module("projection",
                                  with_normal_start(Conv2d(Conv2dOptions{.in = channels,
                                                                         .out = shape.width,
                                                                         .kernel = shape.patch,
                                                                         .stride = shape.patch}),
                                                    kTransformerStart))) {
    // Only pretraining uses it, but the published files have it.
    register_buffer("mask_token", torch::zeros({1, shape.width}));
    fill_normal(class_token_, kTransformerStart);
    fill_normal(positions_, kTransformerStart);
  }

  /// [N, 1 + patches, width], the class token first.
  at::Tensor forward(const at::Tensor& images) const {
    const at::Tensor patches = projection_->forward(images);
    const at::Tensor learnt =
        positions_.slice(1, 1).reshape({1, grid_, grid_, -1}).permute({0, 3, 1, 2});
    const at::Tensor placed =
        patches + at::upsample_bicubic2d(learnt, {patches.size(2), patches.size(3)}, false);
    return at::cat({(class_token_ + positions_.slice(1, 0, 1)).expand({images.size(0), -1, -1}),
                    placed.flatten(2).transpose(1, 2)},
                   1);
  }

 private:
  std::int64_t grid_;
  at::Tensor class_token_;
  at::Tensor positions_;
  Conv2d projection_;
};
TORCH_MODULE(TokenEmbedding);

class TransformerBlockImpl : public torch::nn::Module {
 public:
  explicit TransformerBlockImpl(const TransformerShape& shape)
      : heads_(shape.heads), norm_(register_module("norm1", transformer_norm(shape.width))) {
    const std::int64_t width = shape.width;
    Container outer = register_module("attention", Container());
    Container inner = outer->register_module("attention", Container());
    query_ = inner->register_module("query", transformer_linear(width, width));
    key_ = inner->register_module("key", transformer_linear(width, width));
    value_ = inner->register_module("value", transformer_linear(width, width));
    output_ = outer->register_module("output", Container())
                  ->register_module("dense", transformer_linear(width, width));
    gamma_ = layer_scale("layer_scale1", width);
    mlp_.norm = register_module("norm2", transformer_norm(width));
    Container layers = register_module("mlp", Container());
    mlp_.fc1 = layers->register_module("fc1", transformer_linear(width, 4 * width));
    mlp_.fc2 = layers->register_module("fc2", transformer_linear(4 * width, width));
    mlp_.gamma = layer_scale("layer_scale2", width);
  }

  at::Tensor forward(const at::Tensor& tokens) const {
    const at::Tensor normed = norm_->forward(tokens);
    const auto by_head = [&](const Linear& layer) {
      return layer->forward(normed).unflatten(2, {heads_, -1}).transpose(1, 2);
    };
    const at::Tensor query = by_head(query_);
    const at::Tensor key = by_head(key_);
    const at::Tensor attended = attention(query, key, by_head(value_)).transpose(1, 2).flatten(2);
    const at::Tensor mixed = at::addcmul(tokens, output_->forward(attended), gamma_);
    return mlp_.forward(mixed, mixed);
  }

 private:
  at::Tensor layer_scale(const std::string& name, std::int64_t width) {
    return register_module(name, Container())->register_parameter("lambda1", torch::ones({width}));
  }

  std::int64_t heads_;
  LayerNorm norm_;
  Linear query_ = nullptr;
  Linear key_ = nullptr;
  Linear value_ = nullptr;
  Linear output_ = nullptr;
  at::Tensor gamma_;
  ResidualMlp mlp_;
};
TORCH_MODULE(TransformerBlock);

/// The mean of its map is what DINOv2's own classifiers read: the class token, and the mean of the
/// other tokens.
class VisionTransformer : public Backbone {
 public:
  VisionTransformer(const TransformerShape& shape, const BackboneOptions& options)
      : Backbone({shape.stage()}),
        embedding_(register_module("embeddings", TokenEmbedding(shape, options.input_channels))) {
    if (options.small_stem) {
      throw InputError(
          "--small-stem: a vision transformer has none; a larger --image-size gives it more "
          "patches");
    }
    Container layers =
        register_module("encoder", Container())->register_module("layer", Container());
    for (int index = 0; index < shape.depth; ++index) {
      blocks_.push_back(layers->add(index, TransformerBlock(shape)));
    }
    norm_ = register_module("layernorm", transformer_norm(shape.width));
  }

  std::vector<at::Tensor> forward_stages(const at::Tensor& images) override {
    const std::int64_t patch = stages().front().stride;
    if (std::min(images.size(2), images.size(3)) < patch) {
      throw InputError(
          "a vision transformer: found images of {} x {} pixels, expected at least {} a side",
          images.size(3), images.size(2), patch);
    }
    at::Tensor tokens = embedding_->forward(images);
    for (const TransformerBlock& block : blocks_) {
      tokens = block->forward(tokens);
    }
    tokens = norm_->forward(tokens);
    const at::Tensor patches = tokens.slice(1, 1);
    return {at::cat({tokens.slice(1, 0, 1).expand_as(patches), patches}, 2)
                .unflatten(1, {images.size(2) / patch, -1})
                .permute({0, 3, 1, 2})};
  }

 private:
  TokenEmbedding embedding_;
  std::vector<TransformerBlock> blocks_;
  LayerNorm norm_ = nullptr;
};

}  // namespace

std::vector<BackboneFacts> vision_transformer_rows() {
  constexpr TransformerShape kSmall{.width = 384, .heads = 6, .depth = 12};
  return {{.name = "dinov2_small",
           .prefix = "dinov2.",
           .first_layer = "embeddings.patch_embeddings.projection",
           .head = "classifier",
           .stages = {kSmall.stage()},
           .repository = "facebook/dinov2-small",
           .licence = "Apache-2.0",
           .make = [kSmall](const BackboneOptions& options) {
             return std::make_shared<VisionTransformer>(kSmall, options);
           }}};
}

}  // namespace fovea::nn
