// The products of an Expansion, for one chunk of a depthwise pass at a time.
#pragma once

#include "fovea/kernels/conv/panel_layout.h"
#include "fovea/kernels/depthwise/pass.h"

namespace fovea::kernels {

class Expander {
 public:
  Expander(DepthwisePass& pass, const Expansion& expansion, const float* x);

  /// Makes the chunk's channels of the wide map at these pixels.
  void expand(const Chunk& chunk, Range pixels) const;
  /// Has the strip read its part of them, and write their gradient in their place.
  void point(const Chunk& chunk, Strip& strip) const;

 protected:
  const ConvSteps& steps_;
  int64_t in_;
  int64_t channels_;
  PanelLayout narrow_layout_;
  PanelLayout wide_layout_;
  PerThread narrow_;
  PerThread wide_;

 private:
  const float* x_;
  Panels weight_;  ///< [in, C]
};

class ExpansionGradients : public Expander {
 public:
  ExpansionGradients(DepthwisePass& pass, const DepthwiseBackward& gradients);

  /// Takes back what the chunk's strips have written.
  void take(const Chunk& chunk, Range pixels) const;
  void finish();

 private:
  DepthwisePass& pass_;
  const DepthwiseBackward& gradients_;
  Panels scaled_weight_;  ///< [C, in]
  PanelLayout part_layout_;
  float* parts_;  ///< [in, C] for each group.
};

}  // namespace fovea::kernels
