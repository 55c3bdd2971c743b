#include "fovea/tasks/diffusion/sampling/prediction.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/diffusion/data/event_reader.h"
#include "fovea/tasks/diffusion/sampling/journal.h"
#include "fovea/tasks/diffusion/sampling/samples_file.h"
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

void list_condition(SamplesHeader& header, const Study& study, std::int64_t index) {
  header.sources.push_back(study[index].name);
  header.labels.push_back(label_of(study[index]));
  header.checksums.push_back(field_checksum(condition_of(study, index)));
}

/// `header` lists the conditions already.
void describe_job(SamplesHeader& header, const Job& job, const Study& study,
                  const Emulator& emulator) {
  std::uint64_t inputs = 0;
  for (std::size_t row = 0; row < header.sources.size(); ++row) {
    inputs = checksum(
        fmt::format("{} {} {}", header.sources[row], header.checksums[row], header.labels[row]),
        inputs);
  }
  Reading reading = study.reader<EventReader>().reading();
  reading.target = emulator.spec().reading.target;
  const SamplingSettings& sampling = emulator.sampling();
  header.job = {{"models", checksum_text(models_checksum(job.models))},
                {"inputs", checksum_text(inputs)},
                {"reading", reading_to_json(reading)},
                {"seed", job.seed},
                {"samples", sampling.samples},
                {"sampler", sampling.sampler.name},
                {"sample_steps", sampling.sampler.steps},
                {"eta", sampling.sampler.eta}};
  // A job without the key has the leading spacing, which was the only one in format 1.
  if (sampling.sampler.name == "ddim" && sampling.sampler.spacing != "leading") {
    header.job["sample_spacing"] = sampling.sampler.spacing;
  }
  if (emulator.resamples(shape_of(study))) {
    header.job["resampled"] = true;
  }
  header.grid = emulator.spec().grid;
}

/// [S, C, H, W].
std::vector<std::int64_t> shape_of_samples(const Study& study, const Emulator& emulator) {
  return {emulator.sampling().samples, emulator.spec().sizes.target_channels,
          shape_of(study).height, shape_of(study).width};
}

class ScoredSamplesWriter : public PredictionWriter {
 public:
  ScoredSamplesWriter(Job job, const Study& study, const Emulator& emulator,
                      const Destination& destination)
      : job_(std::move(job)),
        study_(study),
        emulator_(emulator),
        is_out_of_fold_(destination.purpose == Purpose::out_of_fold),
        path_(is_out_of_fold_ ? destination.path / kOutOfFoldFile : destination.path),
        file_(path_, shape_of_samples(study, emulator)) {}

  void add(std::int64_t index, const Fields& predicted) override {
    file_.add(predicted["samples"]);
    list_condition(header_, study_, index);
  }

  Json commit() override {
    describe_job(header_, job_, study_, emulator_);
    file_.commit(header_);
    return is_out_of_fold_ ? Json{{"oof", path_.string()}} : Json::object();
  }

 private:
  Job job_;
  const Study& study_;
  Emulator emulator_;
  bool is_out_of_fold_;
  Path path_;
  SamplesWriter file_;
  SamplesHeader header_;
};

/// Whether the output is this job's already. Only earlier samples or an empty file are replaced.
bool is_finished(const Destination& destination, const Json& job) {
  const Path& out = destination.path;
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
  if (earlier && *earlier != job && !destination.overwrite) {
    throw InputError(
        "{}: it holds samples from another model, input or setting; --overwrite replaces them",
        out.string());
  }
  return earlier && *earlier == job && !destination.overwrite;
}

}  // namespace

Json write_samples(const Job& job, const Prediction& prediction, const Options& options) {
  const Study& study = prediction.study;
  const Path& out = prediction.destination.path;
  Emulator emulator = dynamic_cast<const Emulator&>(prediction.model);
  const Shard shard = parse_shard(options.shard);
  const std::int64_t first = study.size() * shard.index / shard.count;
  const std::int64_t conditions = (study.size() * (shard.index + 1) / shard.count) - first;
  const std::int64_t samples = emulator.sampling().samples;
  SamplesHeader header;
  for (std::int64_t index = first; index < first + conditions; ++index) {
    list_condition(header, study, index);
  }
  describe_job(header, job, study, emulator);
  Json result = {{"out", out.string()},
                 {"samples", conditions},
                 {"samples_per_condition", samples},
                 {"resumed_from", conditions * samples}};

  const Path journal_path =
      out.parent_path() / fitting_file_name(out.filename().string(), ".unfinished");
  // Work of format 1 goes on with the defaults that it was begun with.
  const SamplerSettings& given = options.sampling.sampler;
  SamplingSettings earlier = emulator.sampling();
  earlier.resamples = false;
  earlier.sampler.name = job.options->given(given.name) ? given.name : "ddim";
  earlier.sampler.steps = job.options->given(given.steps) ? given.steps : kUsualDdimSteps;
  earlier.sampler.spacing = job.options->given(given.spacing) ? given.spacing : "leading";
  SamplesHeader begun = header;
  describe_job(begun, job, study, emulator.with(earlier, job.seed));
  if (begun.job != header.job && !prediction.destination.overwrite &&
      holds_at_first_process(prediction.writes &&
                             (is_journal_of(journal_path, begun.job) ||
                              samples_file_job(out).value_or(Json()) == begun.job))) {
    log_info(fmt::format("{} was begun with --sampler {} --sample-spacing {}, and keeps them",
                         out.string(), earlier.sampler.name, earlier.sampler.spacing));
    emulator = emulator.with(earlier, job.seed);
    header = begun;
  }
  if (holds_at_first_process(prediction.writes &&
                             is_finished(prediction.destination, header.job))) {
    log_info(out.string() + " holds these samples already");
    if (prediction.writes && std::filesystem::exists(journal_path)) {
      // A kill came between writing the output and this.
      const SampleJournal leftover(journal_path, header.job, {1}, false);
      std::filesystem::remove(journal_path);
    }
    return result;
  }

  const std::vector<std::int64_t> shape = shape_of_samples(study, emulator);
  const StopSignals stop_signals;
  std::optional<SampleJournal> journal;
  if (prediction.writes) {
    journal.emplace(journal_path, header.job, std::vector(shape.begin() + 1, shape.end()),
                    prediction.destination.overwrite);
  }
  const std::int64_t done =
      std::stoll(from_first_process(std::to_string(journal ? journal->size() : 0)));
  result["resumed_from"] = done;
  if (done > 0) {
    log_info(fmt::format("carrying on after {} of {} samples", done, conditions * samples));
  }
  try {
    emulator.generate(study, study.all(), (first * samples) + done, (first + conditions) * samples,
                      [&](const at::Tensor& batch) {
                        if (journal) {
                          journal->append(batch);
                        }
                      });
  } catch (const Stopped& stop) {
    throw Stopped(
        stop.signal(),
        fmt::format("{}; the same command carries on after the last finished batch", stop.what()));
  } catch (const DivergedSample&) {
    // This job can never finish, and its journal would stand in the way of the next.
    if (journal) {
      std::filesystem::remove(journal_path);
    }
    throw;
  }
  if (journal) {
    SamplesWriter file(out, shape);
    for (std::int64_t condition = 0; condition < conditions; ++condition) {
      file.add(journal->read(condition * samples, samples));
    }
    file.commit(header);
    std::filesystem::remove(journal_path);
  }
  return result;
}

std::unique_ptr<PredictionWriter> scored_samples_writer(const Job& job, const Study& study,
                                                        const Emulator& emulator,
                                                        const Destination& destination) {
  return std::make_unique<ScoredSamplesWriter>(job, study, emulator, destination);
}

}  // namespace fovea::diffusion
