#include "fovea/tasks/detect/data/annotation.h"

namespace fovea::detect {

Path scene_file(const Case& scene) {
  if (!scene.file().empty() || !scene.detail.has_value()) {
    return scene.file();
  }
  const auto& annotation = scene.as<Annotation>();
  return annotation.coco ? Path(annotation.coco->file_name) : annotation.file;
}

std::string scene_id(const Case& scene) { return scene_file(scene).stem().string(); }

Extent extent_of(const Case& scene) { return {scene.facts().width, scene.facts().height}; }

const Objects& objects_of(const Case& scene) {
  static const Objects none;
  return scene.detail.has_value() ? scene.as<Annotation>().objects : none;
}

}  // namespace fovea::detect
