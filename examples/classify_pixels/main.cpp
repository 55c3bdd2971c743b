// Classifies images with one model, each on a thread of its own.
//
//   classify_pixels MODEL IMAGE...
//
// The files only stand in for a camera or a viewer: a Pixels may point at any memory.
#include <future>
#include <iostream>

#include "fovea/predict/models.h"

int main(int count, char** words) {
  if (count < 3) {
    std::cerr << "usage: classify_pixels MODEL IMAGE...\n";
    return 2;
  }
  try {
    const fovea::predict::Classifier model(words[1], {.threads = 1});
    std::vector<std::future<fovea::predict::Classification>> results;
    for (int index = 2; index < count; ++index) {
      results.push_back(std::async(std::launch::async, [&model, file = words[index]] {
        return model.predict(fovea::predict::read_frames(file).front());
      }));
    }
    for (int index = 2; index < count; ++index) {
      const std::vector<double> probabilities = results[index - 2].get().probabilities;
      std::cout << words[index];
      for (std::size_t label = 0; label < probabilities.size(); ++label) {
        std::cout << '\t' << model.classes()[label] << '=' << probabilities[label];
      }
      std::cout << '\n';
    }
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
