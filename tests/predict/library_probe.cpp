// library_probe JOB.json: answers each of the calls in the job through Fovea::predict, from several
// threads at once on one model and then alone, and prints both as JSON.
#include <fstream>
#include <functional>
#include <future>
#include <iostream>
#include <nlohmann/json.hpp>

#include "fovea/predict/models.h"

namespace library_probe {

using nlohmann::json;
using namespace fovea::predict;
using Answer = std::function<json(const json& call)>;

constexpr std::size_t kCallers = 4;

template <typename Value>
std::optional<Value> option(const json& call, const char* name) {
  return call.contains(name) ? std::optional(call[name].get<Value>()) : std::nullopt;
}

template <typename Value>
void hold_values(Pixels& pixels, const json& values) {
  const auto held = std::make_shared<const std::vector<Value>>(values.get<std::vector<Value>>());
  pixels.values = std::span(*held);
  pixels.owner = held;
}

/// A file's name, or values that Python decoded.
Pixels pixels_from(const json& image) {
  if (image.is_string()) {
    return read_frames(image.get<std::string>()).front();
  }
  Pixels pixels{.height = image["shape"][0],
                .width = image["shape"][1],
                .channels = image["shape"][2],
                .has_alpha = image.value("has_alpha", false),
                .full_scale = option<double>(image, "full_scale"),
                .name = image.value("name", "pixels")};
  (image["type"] == "uint8"    ? hold_values<std::uint8_t>
   : image["type"] == "uint16" ? hold_values<std::uint16_t>
                               : hold_values<float>)(pixels, image["values"]);
  return pixels;
}

std::vector<Pixels> images_of(const json& call) {
  std::vector<Pixels> images;
  for (const json& image : call["images"]) {
    images.push_back(pixels_from(image));
  }
  return images;
}

json shown(const Pixels& pixels) {
  return {{"shape", {pixels.height, pixels.width, pixels.channels}},
          {"values", std::visit([](auto all) { return json(std::vector(all.begin(), all.end())); },
                                pixels.values)}};
}

json shown(const Classification& result) {
  if (result.number) {
    return *result.number;
  }
  return {{"prediction", result.prediction}, {"probabilities", result.probabilities}};
}

json shown(const Box& box) {
  return {{"label", box.label}, {"score", box.score}, {"corners", box.corners}};
}

json shown(const Segmentation& result) {
  json sizes = json::object();
  for (const Region& region : result.regions) {
    sizes[region.name] = {region.size, region.unit};
  }
  return {{"labels", result.labels}, {"sizes", sizes}, {"probabilities", result.probabilities}};
}

template <typename Item>
json shown(const std::vector<Item>& items) {
  json list = json::array();
  for (const Item& item : items) {
    list.push_back(shown(item));
  }
  return list;
}

ViewOptions views_of(const json& call) {
  return {option<int>(call, "views"), option<std::int64_t>(call, "seed")};
}

Answer load(const json& job) {
  const std::string path = job["model"];
  const std::string task = job.contains("task") ? job["task"].get<std::string>() : task_of(path);
  const LoadOptions options{.with = job.value("with", std::vector<std::filesystem::path>()),
                            .precision = option<std::string>(job, "precision"),
                            .threads = job.value("threads", 1)};
  if (task == "classify") {
    return [model = Classifier(path, options)](const json& call) {
      return shown(model.predict_batch(
          images_of(call), call.value("columns", std::vector<Columns>()), views_of(call)));
    };
  }
  if (task == "series") {
    return [model = SeriesClassifier(path, options)](const json& call) {
      return shown(model.predict(images_of(call), views_of(call)));
    };
  }
  if (task == "segment") {
    return [model = Segmenter(path, options)](const json& call) {
      const SegmentOptions wanted{option<int>(call, "views"), option<bool>(call, "probabilities")};
      return shown(call.contains("volume")
                       ? model.predict(read_volume(call["volume"].get<std::string>()), wanted)
                       : model.predict(Volume{.slices = images_of(call)}, wanted));
    };
  }
  if (task == "denoise") {
    return [model = Denoiser(path, options)](const json& call) {
      return shown(model.predict(images_of(call)[0], {.views = option<int>(call, "views")}));
    };
  }
  if (task == "superres") {
    return [model = Enlarger(path, options)](const json& call) {
      return shown(
          model.predict(images_of(call)[0], {.scale = option<int>(call, "scale"),
                                             .range = option<double>(call, "range"),
                                             .self_ensemble = option<bool>(call, "self-ensemble"),
                                             .tile_size = option<int>(call, "tile-size")}));
    };
  }
  if (task == "detect") {
    return [model = Detector(path, options)](const json& call) {
      return shown(
          model.predict(images_of(call)[0], {.threshold = option<double>(call, "threshold"),
                                             .nms_iou = option<double>(call, "nms-iou"),
                                             .max_boxes = option<int>(call, "max-boxes"),
                                             .tile_size = option<int>(call, "tile-size"),
                                             .overlap = option<int>(call, "overlap")}));
    };
  }
  return [model = Emulator(path, options)](const json& call) {
    return shown(
        model.predict(images_of(call)[0], {.label = option<int>(call, "label"),
                                           .samples = option<int>(call, "samples"),
                                           .seed = option<std::int64_t>(call, "seed"),
                                           .sampler = option<std::string>(call, "sampler"),
                                           .sample_steps = option<int>(call, "sample-steps"),
                                           .eta = option<double>(call, "eta"),
                                           .crop = option<std::string>(call, "crop")}));
  };
}

/// Each caller starts at another call, so that different ones overlap.
json answer_all(const Answer& answer, const json& calls, std::size_t first) {
  json answers = calls;
  for (std::size_t turn = 0; turn < calls.size(); ++turn) {
    const std::size_t index = (first + turn) % calls.size();
    try {
      answers[index] = answer(calls[index]);
    } catch (const std::invalid_argument& fault) {
      answers[index] = {{"refused", fault.what()}};
    }
  }
  return answers;
}

json run_job(const json& job) {
  try {
    // The threads go first, so that they meet in the caches while those are still empty.
    const Answer answer = load(job);
    std::vector<std::future<json>> callers;
    for (std::size_t caller = 0; caller < kCallers; ++caller) {
      callers.push_back(std::async(std::launch::async, answer_all, answer, job["calls"], caller));
    }
    json together = json::array();
    for (std::future<json>& caller : callers) {
      together.push_back(caller.get());
    }
    return {{"together", together}, {"alone", answer_all(answer, job["calls"], 0)}};
  } catch (const std::invalid_argument& fault) {
    return {{"refused", fault.what()}};
  }
}

}  // namespace library_probe

int main(int /*count*/, char** words) {
  try {
    std::cout << library_probe::run_job(nlohmann::json::parse(std::ifstream(words[1])));
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
