#include "fovea/tasks/classify/onnx_graph.h"

#include "fovea/base/error.h"
#include "fovea/tasks/classify/model/classifier.h"

namespace fovea::classify {
namespace {

using onnx::Value;

Value graph_padded_to_square(const Value& image) {
  const Value corner = slice(slice(image, 2, 0, 1), 3, 0, 1);
  const Value side = maximum(length(image, 2), length(image, 3));
  Value padded = image - corner;
  for (const int axis : {2, 3}) {
    const Value lacking = side - length(image, axis);
    padded = pad(padded, axis, rounded_down(lacking / 2), rounded_up(lacking / 2));
  }
  return padded + corner;
}

Value graph_square(const Value& image, const Preprocessing& steps) {
  const Value size = number(*image.graph, steps.size);
  if (steps.fit != "crop") {
    return resized(steps.fit == "pad" ? graph_padded_to_square(image) : image, size, size, true);
  }
  const auto enlarged = [&](int axis) {
    return rounded_down(side_before_crop(steps.size) * length(image, axis) /
                        minimum(length(image, 2), length(image, 3)));
  };
  Value square = resized(image, enlarged(2), enlarged(3), true);
  for (const int axis : {2, 3}) {
    const Value margin = rounded((enlarged(axis) - size) / 2);
    square = slice(square, axis, margin, margin + size);
  }
  return square;
}

Value graph_windows(const Value& hounsfield, const std::vector<Window>& windows) {
  onnx::Values channels;
  for (const Window& window : windows) {
    const ValueRange range = range_for({}, window);
    channels.push_back(range.high <= range.low
                           ? cast(hounsfield > range.low, at::kFloat)
                           : clamp((hounsfield - range.low) / (range.high - range.low), 0, 1));
  }
  return concatenate(channels, 1);
}

/// What prepare_image() does, with what it learns from a file taken from the files of training.
class GraphInput {
 public:
  explicit GraphInput(const OnnxRequest& request)
      : request_(request), stored_(request.trained_on()), image_(image_input(request.graph)) {}

  Value prepared(const Preprocessing& steps) {
    const Value square =
        steps.reads_hounsfield() ? graph_square(pixels(1), steps) : unit_square(steps);
    const Value shown = steps.window == "fixed" ? graph_windows(square, steps.windows) : square;
    if (steps.per_image) {
      const auto [mean, deviation] = moments(shown, {1, 2, 3});
      return (shown - mean) / (deviation + kBlankImageGuard);
    }
    const auto by_channel = [&](const std::vector<double>& values) {
      return request_.graph.constant(at::tensor(values, at::kFloat).view({-1, 1, 1}));
    };
    return (shown - by_channel(steps.mean)) / by_channel(steps.standard_deviation);
  }

 private:
  Value pixels(std::int64_t channels) const {
    return with_channels(image_, channels, stored_.full_scale != 0);
  }

  Value unit_square(const Preprocessing& steps) {
    const Value own = pixels(steps.channels);
    const bool has_windows = stored_.is_dicom && steps.window == "header";
    if (stored_.full_scale == 0 && !has_windows && request_.options.range.empty()) {
      // Each fold has a range of its own.
      const std::vector<double>& fitted = steps.value_range;
      const onnx::Operand low = fitted.empty()       ? onnx::Operand(reduce("Min", own, {1, 2, 3}))
                                : fitted.size() == 2 ? fitted[0]
                                                     : 0;
      const Value high =
          fitted.empty() ? reduce("Max", own, {1, 2, 3}) : number(request_.graph, fitted.back());
      return graph_square((own - low) / maximum(high - low, 1e-30), steps);
    }
    if (!range_) {
      const bool is_known = stored_.full_scale > 0 && !has_windows;
      range_ =
          request_.range_input(is_known ? std::vector{*stored_.full_scale} : std::vector<double>());
    }
    const auto& [black, white] = *range_;
    if (has_windows) {
      return graph_square(clamp((own - black) / (white - black), 0, 1), steps);
    }
    return (rounded_if(equal(white - black, 255), graph_square(own, steps)) - black) /
           (white - black);
  }

  const OnnxRequest& request_;
  StoredValues stored_;
  Value image_;
  std::optional<std::pair<Value, Value>> range_;
};

/// `table` has no name for a model without columns.
Value graph_answer(const Classifier& member, const Value& input, const Value& table) {
  const ModelSpec& spec = *member.spec;
  std::vector inputs = {
      batch_of(input, {spec.images.channels, spec.images.size, spec.images.size})};
  if (spec.table.inputs() > 0) {
    inputs.push_back(batch_of(table, {spec.table.inputs()}));
  }
  const auto answer = [&](const onnx::Tensors& in) {
    const at::Tensor logits =
        member.network->head(member.network->feature_map(in[0]), {{"table", in.back()}})["logits"];
    const at::Tensor effect =
        spec.sums_logits() && in.size() > 1
            ? table_effect(*spec.table_model, spec.table_model->linear.logits(in[1]))
            : at::Tensor();
    return onnx::Tensors{calibrated_answer(spec, spec.point.calibration,
                                           values_of_logits(logits, spec.link()), effect)};
  };
  return onnx::record(inputs, answer).front();
}

/// The input `table` has each member's inputs in turn, as each fold has fitted its own.
onnx::Values graph_tables(onnx::Graph& graph, const std::vector<Classifier>& members) {
  std::int64_t inputs = 0;
  for (const Classifier& member : members) {
    inputs += member.spec->table.inputs();
  }
  onnx::Values tables(members.size());
  if (inputs == 0) {
    return tables;
  }
  const Value table = graph.input("table", at::kFloat, {"batch", inputs});
  std::int64_t first = 0;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const ModelSpec& spec = *members[index].spec;
    tables[index] = slice(table, 1, first, first + spec.table.inputs());
    first += spec.table.inputs();
    for (const FeatureColumn& column : spec.table.columns) {
      std::ranges::move(column.described_inputs(), std::back_inserter(graph.metadata["table"]));
    }
  }
  graph.leave_to_caller("give the input `table`: a value for each entry of the metadata's `table`");
  return tables;
}

}  // namespace

void build_graph(const OnnxRequest& request) {
  onnx::Graph& graph = request.graph;
  const ClassifierEnsemble ensemble(request.job.models, {});
  const std::vector<Classifier>& members = ensemble.members();
  GraphInput input(request);
  const onnx::Values tables = graph_tables(graph, members);
  onnx::Values prepared;
  onnx::Values answers;
  std::vector<at::Tensor> thresholds;
  for (const Classifier& member : members) {
    // Twins then have the same nodes, which a runtime merges.
    prepared.push_back(member.twin ? prepared[*member.twin] : input.prepared(member.spec->images));
    answers.push_back(graph_answer(member, prepared.back(), tables[answers.size()]));
    thresholds.push_back(thresholds_of(*member.spec));
  }
  const ModelSpec& spec = ensemble.spec();
  graph.output(spec.number ? "number" : "probabilities", cast(mean_of(answers), at::kFloat),
               {"batch", std::ssize(spec.classes)});
  if (!spec.number) {
    graph.metadata["multi_label"] = spec.architecture.multi_label;
    graph.metadata["thresholds"] = values_of(at::stack(thresholds).mean(0));
    graph.leave_to_caller(
        "call a label, or the positive one of two classes, from its threshold up; of more classes, "
        "the most probable");
  }
  graph.leave_to_caller("for a file of several frames, average over them");
}

}  // namespace fovea::classify
