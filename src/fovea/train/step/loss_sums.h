#pragma once

#include <string>
#include <vector>

#include "fovea/base/json/json.h"
#include "fovea/train/metrics.h"

namespace fovea {

/// Numerators and denominators of the loss terms, so that a figure over many batches is a mean
/// over samples and not over batches.
class LossSums {
 public:
  struct Term {
    std::string name;
    /// The term's sum times its factor.
    double sum = 0;
    double denominator = 0;
  };

  void add(const Term& term);
  void add(const LossSums& other);

  /// NaN before anything is added.
  double loss() const;
  /// `loss`, and `loss_<term>` where there are several.
  Metrics means() const;

  Json to_json() const;
  static LossSums from_json(const Json& json);

 private:
  std::vector<Term> terms_;
};

/// A count of nothing, such as a batch without objects, divides by 1.
inline double safe_denominator(double count) { return count > 0 ? count : 1; }

/// Adds each of `more` to the entry of its name.
void add_sums(Metrics& sums, const Metrics& more);

}  // namespace fovea
