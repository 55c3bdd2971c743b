#include "fovea/tasks/diffusion/data/field_audit.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "fovea/data/batch/parallel.h"
#include "fovea/report/charts/markup.h"

namespace fovea::diffusion {
namespace {

/// Well above what events of one kind differ by, and below the hundred of pascal and hectopascal.
constexpr double kOtherScale = 50;

/// Of one channel over many fields.
struct UsualRange {
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  /// Of one field that is not constant.
  double least_span = HUGE_VAL;

  void add(double low, double high) {
    lowest = std::fmin(lowest, low);
    highest = std::fmax(highest, high);
    least_span = high > low ? std::min(least_span, high - low) : least_span;
  }
  bool excludes(double low, double high) const {
    const double span = highest - lowest;
    const bool is_far = std::max(low - highest, lowest - high) > span / 2;
    const bool is_faint =
        high > low && least_span <= span && kOtherScale * (high - low) < least_span;
    return span > 0 && (is_far || is_faint || high - low > kOtherScale * span);
  }
};

std::int64_t cells_with_data(const ImageFacts& facts) {
  return std::reduce(facts.counts.begin(), facts.counts.end());
}

bool has_zero_target(const Case& event) {
  const ImageFacts& facts = event.facts(target_role(event));
  return facts.minimum == 0 && facts.maximum == 0;
}

std::vector<FieldRange> ranges_in(const Study& study, const Indices& indices, bool of_targets) {
  std::vector<FieldRange> ranges(indices.size());
  for_each_index(std::ssize(indices), [&](std::int64_t at) {
    const MaskedField field = (of_targets ? masked_target : masked_condition)(study, indices[at]);
    ranges[at] = range_of(study[indices[at]].name, field.values, field.missing);
  });
  return ranges;
}

}  // namespace

void leave_out_events_without_data(Cases& events) {
  std::map<Path, std::vector<Case*>> by_file;
  for (Case& event : events) {
    if (!event.fault && std::ranges::any_of(event.images, [](const auto& entry) {
          return cells_with_data(entry.second.facts) == 0;
        })) {
      by_file[event.file()].push_back(&event);
    }
  }
  for (const auto& [file, empty] : by_file) {
    const Finding fault{
        FindingKind::left_out,
        Severity::warning,
        fmt::format("{}: leaving out {} with a field that is all no data, such as {}",
                    file.string(), counted(std::ssize(empty), "event"), empty.front()->name),
        {file.string()}};
    for (Case* event : empty) {
      event->fault = fault;
    }
  }
}

Findings zero_tail_findings(const Cases& events) {
  struct Tail {
    std::vector<const Case*> zeros;
    /// Then zeros are in the data's nature.
    bool has_earlier_zeros = false;
    bool has_values = false;
  };
  std::map<Path, Tail> by_file;
  for (const Case& event : events) {
    if (event.fault) {
      continue;
    }
    Tail& tail = by_file[event.file()];
    if (has_zero_target(event)) {
      tail.zeros.push_back(&event);
    } else {
      tail = {{}, tail.has_earlier_zeros || !tail.zeros.empty(), true};
    }
  }
  Findings findings;
  for (const auto& [file, tail] : by_file) {
    if (tail.zeros.size() > 1 && tail.has_values && !tail.has_earlier_zeros) {
      findings.push_back(
          {FindingKind::unsuited,
           Severity::warning,
           fmt::format("{}: its last {} targets, from {} on, are all zero; if the job that wrote "
                       "it stopped there, they were never written and should be cut off",
                       file.string(), tail.zeros.size(), tail.zeros.front()->name),
           {file.string()}});
    }
  }
  return findings;
}

FieldRange range_of(std::string name, const at::Tensor& values, const at::Tensor& missing) {
  FieldRange range{.name = std::move(name)};
  for (std::int64_t channel = 0; channel < values.size(-3); ++channel) {
    const at::Tensor plane = values.select(-3, channel);
    const at::Tensor data = missing.defined() ? plane.masked_select(~missing[channel]) : plane;
    range.lowest.push_back(data.numel() > 0 ? data.min().item<double>() : NAN);
    range.highest.push_back(data.numel() > 0 ? data.max().item<double>() : NAN);
  }
  return range;
}

Findings other_unit_findings(const std::vector<FieldRange>& fields,
                             const std::vector<FieldRange>& usual, const std::string& what,
                             const std::string& than) {
  std::vector<UsualRange> channels(usual.empty() ? 0 : usual.front().lowest.size());
  for (const FieldRange& field : usual) {
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
      channels[channel].add(field.lowest[channel], field.highest[channel]);
    }
  }
  Finding finding{FindingKind::unlike_training, Severity::warning};
  for (const FieldRange& field : fields) {
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
      if (!channels[channel].excludes(field.lowest[channel], field.highest[channel])) {
        continue;
      }
      if (finding.files.empty()) {
        finding.message =
            fmt::format("{} has values from {:.5g} to {:.5g}{}, not from {:.5g} to {:.5g}",
                        field.name, field.lowest[channel], field.highest[channel],
                        channels.size() > 1 ? fmt::format(" in channel {}", channel + 1) : "",
                        channels[channel].lowest, channels[channel].highest);
      }
      finding.files.push_back(field.name);
      break;
    }
  }
  if (finding.files.empty()) {
    return {};
  }
  finding.message = fmt::format("{} of {} {} may be in other units than {}: {}",
                                finding.files.size(), fields.size(), what, than, finding.message);
  return {finding};
}

Findings held_out_unit_findings(const Study& study, const Indices& training) {
  std::set<Path> training_files;
  for (const std::int64_t index : training) {
    training_files.insert(study[index].file());
  }
  Indices others = study.all();
  std::erase_if(others,
                [&](std::int64_t index) { return training_files.contains(study[index].file()); });
  Findings findings;
  for (const bool of_targets : {false, true}) {
    if (!others.empty()) {
      append(findings, other_unit_findings(ranges_in(study, others, of_targets),
                                           ranges_in(study, training, of_targets),
                                           of_targets ? "held-out targets" : "held-out conditions",
                                           "those of training"));
    }
  }
  return findings;
}

}  // namespace fovea::diffusion
