#include "fovea/data/study/audit/decoding.h"

#include "fovea/base/error.h"
#include "fovea/base/log/progress.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/data/study/audit/passed_over.h"

namespace fovea {
namespace {

void examine_image(const Study& study, Case& listed, const std::string& role,
                   const DecodingRules& rules, Thumbnail& thumbnail) {
  ImageFacts facts;
  const Image image = study.decode(listed, role, facts);
  if (!is_finite(facts)) {
    throw InputError("some values are NaN or infinite; expected finite numbers");
  }
  facts.turned_digest = rules.makes_turned_digests ? turned_digest(image) : 0;
  if (role == kMainImage) {
    if (!listed.content) {
      listed.content = facts.is_blank ? 0 : facts.digest;
      listed.turned_content = facts.turned_digest;
    }
    thumbnail = rules.makes_thumbnails ? make_thumbnail(image) : Thumbnail();
  }
  listed.images.at(role).facts = std::move(facts);
}

Finding decoding_fault(const Case& listed, const ImageSource& source, std::string_view cause) {
  std::error_code ignored;
  const bool is_absent = !source.held && std::filesystem::status(source.path, ignored).type() ==
                                             std::filesystem::file_type::not_found;
  const std::string file = source.path.empty() ? listed.name : source.path.string();
  const std::string message = is_absent                 ? file + ": no such file"
                              : cause.starts_with(file) ? std::string(cause)
                              : source.row ? fmt::format("{}[{}]: {}", file, *source.row, cause)
                                           : fmt::format("{}: {}", file, cause);
  const bool has_origin = !listed.origin.empty() && listed.origin != file;
  return {is_absent ? FindingKind::missing : FindingKind::unreadable,
          Severity::error,
          has_origin ? listed.origin + ": " + message : message,
          {file}};
}

}  // namespace

std::vector<Thumbnail> decode_cases(Study& study, const DecodingRules& rules) {
  std::vector<Thumbnail> thumbnails(study.size());
  Progress progress("reading", study.size());
  for_each_index(study.size(), [&](std::int64_t index) {
    Case& listed = study.cases[index];
    listed.serial = index;
    for (const auto& [role, source] : listed.images) {
      try {
        examine_image(study, listed, role, rules, thumbnails[index]);
      } catch (const InputError& fault) {
        if (!rules.images_optional) {
          listed.fault = decoding_fault(listed, source, fault.what());
          break;
        }
      }
    }
    progress.advance();
  });
  append(study.findings, passed_over_findings(study.cases));
  return thumbnails;
}

Study study_in_memory(std::shared_ptr<Reader> reader, Cases cases) {
  Study study(std::move(reader), 0);
  study.cases = std::move(cases);
  decode_cases(study, {});
  study.drop_faulty_cases(false);
  require_no_errors(study.findings);
  return study;
}

}  // namespace fovea
