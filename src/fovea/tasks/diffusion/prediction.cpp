#include "fovea/tasks/diffusion/prediction.h"

#include <ATen/ATen.h>

#include <span>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/log.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text.h"
#include "fovea/tasks/diffusion/journal.h"
#include "fovea/tasks/diffusion/scores/samples_file.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea::diffusion {
namespace {

struct Shard {
  std::int64_t index = 0;
  std::int64_t count = 1;
};

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  const Shard shard{parse_integer(parts.front()).value_or(-1),
                    parse_integer(parts.back()).value_or(0)};
  if (parts.size() != 2 || shard.index < 0 || shard.index >= shard.count ||
      shard.count > 1'000'000) {
    throw InputError("--shard: '{}' is not I/N with I from 0 to N - 1, such as 0/4", text);
  }
  return shard;
}

std::uint64_t models_checksum(const std::vector<ModelFile>& models) {
  std::uint64_t sum = 0;
  for (const ModelFile& model : models) {
    sum = checksum(json_text(model.info.architecture) + json_text(model.info.preprocessing), sum);
    for (const auto& entry : model.weights) {
      const at::Tensor dense = entry.second.contiguous();
      sum = checksum(tensor_bytes(dense), sum);
    }
  }
  return sum;
}

SamplesHeader describe_job(const PredictRequest& request, const SamplingSettings& sampling,
                           const Reading& reading, std::span<const Event> events) {
  SamplesHeader header;
  std::uint64_t inputs = 0;
  for (const Event& event : events) {
    header.sources.push_back(event.name);
    header.labels.push_back(event.label);
    inputs = checksum(fmt::format("{} {} {}", event.name, event.condition_checksum, event.label),
                      inputs);
  }
  header.job = {{"models", checksum_text(models_checksum(request.models))},
                {"inputs", checksum_text(inputs)},
                {"reading", reading_to_json(reading)},
                {"seed", request.seed},
                {"samples", sampling.samples},
                {"sampler", sampling.sampler.name},
                {"sample_steps", sampling.sampler.steps},
                {"eta", sampling.sampler.eta}};
  return header;
}

/// Whether the output is this job's already. Only earlier samples or an empty file are replaced.
bool is_finished(const PredictRequest& request, const Json& job) {
  const Path& out = request.out;
  if (!std::filesystem::exists(out)) {
    return false;
  }
  if (!std::filesystem::is_regular_file(out)) {
    throw InputError("{}: it is not a file; expected the name of the HDF5 file to write",
                     out.string());
  }
  const std::optional<Json> earlier = samples_file_job(out);
  if (!earlier && std::filesystem::file_size(out) > 0) {
    throw InputError("{}: it exists and is no file of samples, so it is never replaced",
                     out.string());
  }
  if (earlier && *earlier != job && !request.overwrite) {
    throw InputError(
        "{}: it holds samples from another model, input or setting; --overwrite replaces them",
        out.string());
  }
  return earlier && *earlier == job && !request.overwrite;
}

}  // namespace

Json write_samples(const PredictRequest& request, const Options& options) {
  const Shard shard = parse_shard(options.shard);
  const Emulator emulator(request);
  visited_times(emulator.settings().schedule, options.sampling.sampler);
  const std::vector<EventFile> files = list_input_files(request.inputs);
  Reading reading = emulator.reading_for(options.reading, files, false);
  const EventSet set = survey_events(files, reading, emulator.survey_rules(request.data));
  emulator.require_suited(set);

  const std::int64_t first = set.size() * shard.index / shard.count;
  const std::int64_t conditions = (set.size() * (shard.index + 1) / shard.count) - first;
  const std::int64_t samples = options.sampling.samples;
  reading.target = emulator.settings().reading.target;
  const SamplesHeader header = describe_job(request, options.sampling, reading,
                                            std::span(set.events).subspan(first, conditions));
  Json result = {{"out", request.out.string()},
                 {"samples", conditions},
                 {"samples_per_condition", samples},
                 {"resumed_from", conditions * samples}};
  const Path journal_path = request.out.string() + ".unfinished";
  if (holds_at_first_process(is_first_process() && is_finished(request, header.job))) {
    log_info(request.out.string() + " holds these samples already");
    if (is_first_process() && std::filesystem::exists(journal_path)) {
      // A kill came between writing the output and this.
      const SampleJournal leftover(journal_path, header.job, {1}, false);
      std::filesystem::remove(journal_path);
    }
    return result;
  }

  const std::vector<std::int64_t> shape = {samples, emulator.settings().layout.target_channels,
                                           set.shape.height, set.shape.width};
  const StopSignals stop_signals;
  std::optional<SampleJournal> journal;
  if (is_first_process()) {
    journal.emplace(journal_path, header.job, std::vector(shape.begin() + 1, shape.end()),
                    request.overwrite);
  }
  const std::int64_t done =
      std::stoll(from_first_process(std::to_string(journal ? journal->size() : 0)));
  result["resumed_from"] = done;
  if (done > 0) {
    log_info(fmt::format("carrying on after {} of {} samples", done, conditions * samples));
  }
  try {
    emulator.generate(set, options.sampling, (first * samples) + done,
                      (first + conditions) * samples, [&](const at::Tensor& batch) {
                        if (journal) {
                          journal->append(batch);
                        }
                      });
  } catch (const Stopped& stop) {
    throw Stopped(
        stop.signal(),
        fmt::format("{}; the same command carries on after the last finished batch", stop.what()));
  }
  if (journal) {
    write_samples_file(request.out, header, shape, [&](std::int64_t condition) {
      return journal->read(condition * samples, samples);
    });
    std::filesystem::remove(journal_path);
  }
  return result;
}

}  // namespace fovea::diffusion
