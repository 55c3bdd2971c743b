#include "fovea/report/privacy/absolute_paths.h"

#include <algorithm>
#include <functional>

namespace fovea {
namespace {

constexpr std::string_view kElided = "…/";
constexpr std::string_view kBlanks = " \t\r\n";

/// Not so in "1/2", "a / b" or "https://host".
bool starts_path(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, at);
  const std::string_view rest = text.substr(at);
  if (rest.size() < 2 || rest[0] != '/' || kBlanks.find(rest[1]) != std::string_view::npos ||
      (before.ends_with(':') && rest[1] == '/')) {
    return false;
  }
  return before.empty() || before.ends_with("file://") ||
         std::string_view(" \t\r\n'\"`=([{,:;").find(before.back()) != std::string_view::npos;
}

/// Where the last name of the path at `at` begins. It ends at its closing quote, or else a blank.
std::size_t start_of_last_name(std::string_view text, std::size_t at) {
  const bool is_quoted = at > 0 && (text[at - 1] == '\'' || text[at - 1] == '"');
  const std::size_t quote = is_quoted ? text.find(text[at - 1], at) : std::string_view::npos;
  const std::size_t end = quote != std::string_view::npos ? quote : text.find_first_of(kBlanks, at);
  std::string_view path = text.substr(at, end - at);
  while (path.size() > 1 && path.ends_with('/')) {
    path.remove_suffix(1);
  }
  return at + path.rfind('/') + 1;
}

}  // namespace

PathShortener::PathShortener(const std::vector<Path>& runs, const std::vector<Path>& named) {
  const auto add = [&](const Path& folder, std::string_view replacement) {
    // What is relative to the root would still be the whole path.
    if (folder.is_absolute() && folder.has_relative_path()) {
      folders_.emplace_back((folder / "").string(), replacement);
    }
  };
  for (const Path& run : runs) {
    add(run.parent_path(), "");
    add(run.parent_path().parent_path(), "../");
  }
  const auto near = folders_;
  for (const Path& path : named) {
    if (std::ranges::none_of(
            near, [&](const auto& one) { return path.string().starts_with(one.first); })) {
      add(path.parent_path(), kElided);
    }
  }
  std::ranges::stable_sort(folders_, std::greater<>(),
                           [](const auto& one) { return one.first.size(); });
}

std::string PathShortener::operator()(std::string_view text) const {
  std::string shortened;
  for (std::size_t at = 0; at < text.size();) {
    if (!starts_path(text, at)) {
      shortened += text[at++];
      continue;
    }
    const auto known = std::ranges::find_if(
        folders_, [&](const auto& folder) { return text.substr(at).starts_with(folder.first); });
    if (known == folders_.end()) {
      shortened += kElided;
      at = start_of_last_name(text, at);
    } else {
      shortened += known->second;
      at = std::min(text.find_first_not_of('/', at + known->first.size()), text.size());
    }
  }
  return shortened;
}

void remove_absolute_paths(RunRecord& run, const PathShortener& shorten) {
  const auto shorten_each = [&](std::vector<std::string>& texts) {
    std::ranges::transform(texts, texts.begin(), std::cref(shorten));
  };
  for (RunSetting& setting : run.settings) {
    setting.value = shorten(setting.value);
  }
  shorten_each(run.log.commands);
  shorten_each(run.faults);
  for (std::string* text : {&run.log.machine, &run.log.failure, &run.log.last_lines}) {
    *text = shorten(*text);
  }
  run.findings = with_texts_edited(run.findings, std::cref(shorten));
  run.result = with_texts_edited(run.result, std::cref(shorten));
  run.material = with_texts_edited(run.material, std::cref(shorten));
}

}  // namespace fovea
