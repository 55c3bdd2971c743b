#include "fovea/train/step/loss_sums.h"

#include <algorithm>
#include <cmath>

namespace fovea {

void LossSums::add(const Term& term) {
  const auto found = std::ranges::find(terms_, term.name, &Term::name);
  if (found == terms_.end()) {
    terms_.push_back(term);
  } else {
    found->sum += term.sum;
    found->denominator += term.denominator;
  }
}

void LossSums::add(const LossSums& other) {
  for (const Term& term : other.terms_) {
    add(term);
  }
}

double LossSums::loss() const {
  double total = terms_.empty() ? kUndefined : 0;
  for (const Term& term : terms_) {
    total += term.sum / safe_denominator(term.denominator);
  }
  return total;
}

Metrics LossSums::means() const {
  Metrics metrics = {{"loss", loss()}};
  if (terms_.size() > 1) {
    for (const Term& term : terms_) {
      metrics.set("loss_" + term.name, term.sum / safe_denominator(term.denominator));
    }
  }
  return metrics;
}

Json LossSums::to_json() const {
  Json list = Json::array();
  for (const Term& term : terms_) {
    list.push_back({{"name", term.name}, {"sum", term.sum}, {"denominator", term.denominator}});
  }
  return list;
}

LossSums LossSums::from_json(const Json& json) {
  LossSums sums;
  for (const Json& term : json) {
    sums.add(
        {.name = term.at("name"), .sum = term.at("sum"), .denominator = term.at("denominator")});
  }
  return sums;
}

void add_sums(Metrics& sums, const Metrics& more) {
  for (const auto& [name, value] : more) {
    const double before = sums[name];
    sums.set(name, std::isnan(before) ? value : before + value);
  }
}

}  // namespace fovea
