#pragma once

#include <string>
#include <vector>

#include "fovea/report/scores/score_sets.h"

namespace fovea {

struct ScoreCards {
  /// The cautions, and a card for each of the first scores with the test's beside it.
  std::string markup;
  /// What was scored.
  std::string note;
  /// The scores that have no card.
  std::vector<TextTable> tables;
};

ScoreCards score_cards(const std::vector<ScoreSet>& sets);

}  // namespace fovea
