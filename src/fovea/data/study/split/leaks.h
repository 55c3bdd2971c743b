// Cases that must not be scored, as they or their relatives are or were trained on.
#pragma once

#include <cstdint>
#include <vector>

#include "fovea/data/study/split/partition.h"

namespace fovea {

/// Sets `was_trained_on` by a model's sorted checksums.
void mark_trained_on(Study& study, const std::vector<std::uint64_t>& checksums);
/// Those of these cases.
std::vector<std::uint64_t> content_checksums(const Study& study, const Indices& indices);

/// For each case, whether any of its group `was_trained_on`.
std::vector<bool> related_to_trained(const Study& study);

/// Where a group lies in several subsets, it stays only in test, or else in validation. Validation
/// and test cases that an earlier model was trained on go too. `--keep-leaks` only reports them.
void remove_leaks(Study& study, Partition& partition, const DataOptions& data);

/// For a stored split: the findings and counts that remove_leaks() gave when it was made.
void recall_leaks(Study& study, const Partition& stored, const DataOptions& data);

/// How many cases of `scored` have a relative that is or was trained on.
std::int64_t count_leaks(const Study& study, const Indices& training, const Indices& scored);

}  // namespace fovea
