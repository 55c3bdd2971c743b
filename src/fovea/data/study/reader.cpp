#include "fovea/data/study/reader.h"

#include "fovea/io/folder.h"

namespace fovea {

Listing Reader::list_inputs(const std::vector<Path>& inputs) {
  Listing listing;
  for (const Path& file : collect_images(inputs)) {
    listing.cases.push_back({.name = file.string(), .images = {{kMainImage, {file}}}});
  }
  return listing;
}

Image Reader::decode(const Case& listed, const std::string& role,
                     const ImageReadOptions& options) const {
  return read_image(listed.file(role), options);
}

Cases image_cases(const Path& folder) {
  Cases cases;
  for (const Path& file : list_images(folder)) {
    cases.push_back({.name = file.lexically_relative(folder).generic_string(),
                     .images = {{kMainImage, {file}}}});
  }
  return cases;
}

Listing list_subsets(const Path& data, const std::function<Listing(const Path& folder)>& list) {
  const std::optional<SplitFolders> folders =
      std::filesystem::is_directory(data) ? find_split_folders(data) : std::nullopt;
  if (!folders) {
    return list(data);
  }
  Listing all;
  for (const auto& [subset, folder] :
       {std::pair{Subset::train, std::optional(folders->train)},
        std::pair{Subset::val, folders->val}, std::pair{Subset::test, folders->test}}) {
    if (!folder) {
      continue;
    }
    Listing part = list(*folder);
    for (Case& listed : part.cases) {
      listed.name = folder->filename().string() + "/" + listed.name;
      listed.subset = subset;
      all.cases.push_back(std::move(listed));
    }
    append(all.findings, part.findings);
  }
  return all;
}

}  // namespace fovea
