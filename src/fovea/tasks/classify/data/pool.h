#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/random.h"
#include "fovea/data/sample.h"
#include "fovea/tasks/classify/data/table_encoder.h"

namespace fovea::classify {

/// Each field is explained by its option's help.
struct PoolOptions {
  Path table;
  std::string label_column;
  double whole_rows = 0.05;
  double dropout = 0.3;
};

void declare_options(OptionSet& options, PoolOptions& pool);

/// Rows of features with a class but no image.
struct Pool {
  /// Each is a group of its own.
  Cases rows;
  /// Faulty rows, and classes without rows.
  Findings findings;

  Indices all() const;
};

/// `scheme` is that of the images' labels.
Pool read_pool(const PoolOptions& options, const LabelScheme& scheme,
               const std::vector<std::string>& classes);

/// Makes up table inputs for a training image from the pool's rows of its class (Zhang et al.,
/// 2022).
class PoolSampler {
 public:
  PoolSampler(const Pool& pool, std::int64_t classes, const TableEncoder& encoder,
              PoolOptions options);

  /// float32 [inputs]. The result depends on the label, so any but a training draw is refused.
  at::Tensor sample(std::int64_t label, const Draw& draw) const;

 private:
  PoolOptions options_;
  std::vector<std::int64_t> column_widths_;
  /// Per class, [rows, inputs].
  std::vector<at::Tensor> rows_;
};

}  // namespace fovea::classify
