// The whole program with one more task, of a kind that Fovea lacks: how many spots an image shows.
// `a.png` goes with `a.txt`, which holds the number. All else comes from the workflow.
#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/json/json_fields.h"
#include "fovea/base/text/text.h"
#include "fovea/cli/program.h"
#include "fovea/data/study/listing/naming.h"
#include "fovea/data/study/listing/pairing.h"
#include "fovea/data/transform/intensity.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/folder.h"
#include "fovea/io/table/text_file.h"
#include "fovea/nn/conv.h"
#include "fovea/report/material.h"
#include "fovea/tasks/task_list.h"
#include "fovea/train/evaluate.h"
#include "fovea/train/run/weights.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::count {
namespace {

constexpr std::int64_t kSide = 16;

struct ModelSpec {
  std::int64_t width = 8;
};

void visit(ModelSpec& spec, const auto& field) { field("width", spec.width); }

struct Label {
  Path file;
  double count = 0;
};

class SpotReader : public Reader {
 public:
  Listing list(const Path& data, bool /*is_validation*/) override {
    return list_subsets(data, [](const Path& folder) {
      Listing listing{.cases = image_cases(folder)};
      std::vector<Path> files = list_files(folder, Depth::recursive);
      std::erase_if(files, [](const Path& file) { return file.extension() != ".txt"; });
      const Pairing pairing = pair_files(names_of(listing.cases), folder, files);
      for (std::size_t index = 0; index < listing.cases.size(); ++index) {
        listing.cases[index].detail = Label{pairing.partners[index]};
      }
      listing.findings = pairing.findings;
      return listing;
    });
  }

  void read_labels(Study& study) override {
    for (Case& one : study.cases) {
      auto& label = one.as<Label>();
      one.label = label.file.empty() ? "" : trim(read_text(label.file));
      label.count = parse_real(one.label).value_or(-1);
      if (label.count < 0) {
        one.fault = {FindingKind::bad_label,
                     Severity::error,
                     one.place() + ": expected a .txt file beside it, with the number of spots",
                     {one.name}};
      }
    }
  }
};

at::Tensor shown_image(const Study& study, std::int64_t index) {
  return display_values(study.image(index), 1);
}

class SpotDataset : public Dataset {
 public:
  SpotDataset(const Study& study, Indices indices) : study_(study), indices_(std::move(indices)) {}

  std::int64_t size() const override { return std::ssize(indices_); }

  Fields get(const Draw& draw) const override {
    const std::int64_t index = indices_[draw.index];
    at::Tensor pixels = resize_antialiased(shown_image(study_, index), kSide, kSide);
    if (draw.training && Random(draw.key).chance(0.5)) {
      pixels = mirror_left_right(pixels);
    }
    Fields sample = {{"image", to_network_input(pixels, 1)}};
    if (study_[index].detail.has_value()) {
      sample.set("count", at::scalar_tensor(study_[index].as<Label>().count));
    }
    return sample;
  }

 private:
  const Study& study_;
  Indices indices_;
};

nn::Conv2d convolution(std::int64_t in, std::int64_t out) {
  return nn::Conv2d(nn::Conv2dOptions{.in = in, .out = out, .padding = 1, .bias = false});
}

class Network : public torch::nn::Module {
 public:
  explicit Network(const ModelSpec& spec)
      : features_(register_module("features", convolution(1, spec.width))),
        density_(register_module("density", convolution(spec.width, 1))) {}

  Fields forward(const Batch& batch) {
    const at::Tensor density = density_(features_(batch["image"]).relu());
    return {{"count", density.sum({1, 2, 3})}};
  }

 private:
  nn::Conv2d features_;
  nn::Conv2d density_;
};

class CountTask : public Task {
 public:
  CountTask(const ModelSpec& spec, const Fit& fit)
      : spec_(spec),
        network_(spec),
        training_(fit.study, fit.training),
        validation_(fit.study, fit.validation) {}

  Network& network() override { return network_; }
  const Dataset& training_data() const override { return training_; }
  const Dataset* validation_data() const override { return &validation_; }
  Fields forward(const Batch& batch) override { return network_.forward(batch); }
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override {
    return {{"square", (outputs["count"] - batch["count"]).square().sum()}};
  }
  ModelInfo model_info() const override { return {"count", fields_to_json(spec_)}; }

 private:
  ModelSpec spec_;
  Network network_;
  SpotDataset training_;
  SpotDataset validation_;
};

class Counter : public Model {
 public:
  explicit Counter(const Job& job) : machine_(job.machine) {
    for (const ModelFile& file : job.models) {
      ModelSpec spec;
      fields_from_json(spec, file.info.architecture);
      const auto network = std::make_shared<Network>(spec);
      load_strict(*network, file.weights, file.path.string());
      network->to(machine_.device);
      members_.emplace_back([network](const Batch& batch) { return network->forward(batch); });
    }
  }

  void predict(const Study& study, const Indices& indices, Purpose /*purpose*/,
               const PredictionSink& sink) const override {
    predict_batches(members_, SpotDataset(study, indices), machine_, 8,
                    [&](const Batch& batch, const std::vector<Fields>& outputs) {
                      const at::Tensor counts = mean_fields(outputs)["count"];
                      for (std::int64_t row = 0; row < batch.size(); ++row) {
                        sink(indices[batch.draws[row].index], {{"count", counts[row]}});
                      }
                    });
  }

 private:
  Machine machine_;
  std::vector<Predictor> members_;
};

class CountScorer : public MeanScorer {
 public:
  explicit CountScorer(const Study& study) : MeanScorer("no spots"), study_(study) {}

  std::vector<MetricInfo> declared() const override {
    return {{.name = "error", .title = "Mean miscount", .unit = "spots", .direction = -1},
            {.name = "exact", .title = "Counted exactly", .unit = "%", .share_of = 100}};
  }

  void add(std::int64_t index, const Fields& predicted) override {
    const auto figures = [truth = study_[index].as<Label>().count](double count) {
      return Metrics{{"error", std::abs(count - truth)},
                     {"exact", std::round(count) == truth ? 100 : 0}};
    };
    add_row(figures(predicted["count"].item<double>()), figures(0));
  }

 private:
  const Study& study_;
};

class CountWriter : public PredictionWriter {
 public:
  CountWriter(const Study& study, const Path& path, std::string key)
      : study_(study), path_(path), key_(std::move(key)), file_(path, {"image", "count"}) {}

  void add(std::int64_t index, const Fields& predicted) override {
    file_.write_row({study_[index].name, csv_number(predicted["count"].item<double>())});
  }

  Json commit() override {
    file_.commit();
    return {{key_, path_.string()}};
  }

 private:
  const Study& study_;
  Path path_;
  std::string key_;
  CsvWriter file_;
};

class CountFile : public PredictionFiles {
 public:
  explicit CountFile(const Path& path) : table_(read_table(path, {"image", "count"})) {}

  std::vector<Entry> entries() const override {
    std::vector<Entry> all;
    for (const TableRow& row : table_.rows) {
      all.push_back({row.cells[table_.column("image")]});
    }
    return all;
  }

  Fields read(std::size_t entry, std::int64_t /*index*/) const override {
    const std::optional<double> count = table_.number(table_.rows[entry], table_.column("count"));
    if (!count) {
      throw InputError("{}: the count is missing", table_.where(table_.rows[entry]));
    }
    return {{"count", at::scalar_tensor(*count, at::kDouble)}};
  }

 private:
  Table table_;
};

class CountKind : public TaskKind {
 public:
  void declare(Command command, OptionSet& options) override {
    if (command == Command::train) {
      options.add("width", spec_.width, "The channels of the hidden layer").range(1, 64).common();
    }
  }
  std::vector<TaskDefault> defaults() const override {
    return {{"lr", "0.01"}, {"batch-size", "8"}};
  }

  std::shared_ptr<Reader> reader(const Job& /*job*/) override {
    return std::make_shared<SpotReader>();
  }
  void plan(const Job& /*job*/, const Fit& fit, const Plan& plan) override {
    plan.suggest_epochs(std::max<std::int64_t>(5, 800 / std::ssize(fit.training)));
  }
  std::unique_ptr<Task> make_task(const Job& /*job*/, const Fit& fit,
                                  const TrainSettings& /*settings*/) override {
    return std::make_unique<CountTask>(spec_, fit);
  }
  std::unique_ptr<Model> load(const Job& job) override { return std::make_unique<Counter>(job); }
  std::unique_ptr<Scorer> scorer(const Job& /*job*/, const Study& study) override {
    return std::make_unique<CountScorer>(study);
  }
  std::unique_ptr<PredictionWriter> writer(const Job& /*job*/, const Study& study,
                                           const Model& /*model*/, const Destination& to) override {
    if (to.purpose == Purpose::out_of_fold) {
      return std::make_unique<CountWriter>(study, to.path / "oof.csv", "oof");
    }
    return to.purpose == Purpose::prediction ? std::make_unique<CountWriter>(study, to.path, "out")
                                             : nullptr;
  }
  std::unique_ptr<PredictionFiles> open_predictions(const Job& /*job*/, const Path& path,
                                                    Study& /*truth*/) override {
    return std::make_unique<CountFile>(path);
  }

  void illustrate(const Job& /*job*/, const Illustration& run, Material& material) override {
    const std::int64_t index = run.indices.front();
    const Panel panel = picture_panel(run.study[index].label, shown_image(run.study, index), 96);
    material.sections.push_back(
        {.title = "Spots", .cards = {{run.study[index].name, "", {panel}}}});
  }

  Json example(const Path& folder, std::int64_t seed) override {
    for (int image = 0; image < 40; ++image) {
      Random random(Key(seed).with(image));
      const std::vector<std::int64_t> places = random.permutation(kSide * kSide);
      const std::int64_t count = random.integer(2, 12);
      at::Tensor pixels = at::zeros({kSide * kSide}, at::kByte);
      pixels.index_fill_(0, at::tensor(places).narrow(0, 0, count), 255);
      const std::string stem = fmt::format("images/patient{:02}_{}", image / 2, image % 2);
      write_png(folder / (stem + ".png"), pixels.view({kSide, kSide, 1}));
      write_file(folder / (stem + ".txt"), std::to_string(count));
    }
    write_file(folder / "recipe.toml", "task = \"count\"\ndata = \"images\"\n");
    return {{"samples", 40}};
  }

 private:
  ModelSpec spec_;
};

}  // namespace
}  // namespace fovea::count

int main(int argc, char** argv) {
  fovea::add_task({.name = "count",
                   .summary = "How many spots an image shows",
                   .data_help = "a folder of images, each with its number in a .txt file",
                   .make_kind = [] { return std::make_unique<fovea::count::CountKind>(); },
                   .run_files = {"oof.csv"}});
  return fovea::run_program({argv + 1, argv + argc});
}
