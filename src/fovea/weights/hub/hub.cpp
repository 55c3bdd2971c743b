#include "fovea/weights/hub/hub.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/log/progress.h"
#include "fovea/base/text/text.h"
#include "fovea/weights/hub/cache_files.h"
#include "fovea/weights/hub/http.h"
#include "fovea/weights/hub/hub_settings.h"
#include "fovea/weights/hub/sha256.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

// The pauses between them double from a quarter of a second, and add up to half a minute.
constexpr int kHubAttempts = 8;
constexpr std::int64_t kLongestHubWaitSeconds = 600;
constexpr int kMostHubRedirects = 10;

// What a server says becomes a file's name only if it passes this.
bool is_hash_text(const std::string& text) {
  return !text.empty() && text.size() <= 64 &&
         text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

struct HubEntry {
  std::string commit;
  /// The SHA-256 of a large file, or Git's hash of a small one.
  std::string hash;
  std::uint64_t size = 0;
};

class HubDownload {
 public:
  HubDownload(const std::string& repository, const std::string& file)
      : file_(file),
        cache_(hub_cache()),
        folder_(cache_ / ("models--" + join(split(repository, '/'), "--"))),
        url_(fmt::format("{}/{}/resolve/main/{}", hub_endpoint(), repository, file)) {}

  // The hub is not asked whether there is something newer, so repeated runs start alike.
  std::optional<Path> cached() const {
    std::error_code ignored;
    if (!fs::is_regular_file(folder_ / "refs/main", ignored)) {
      return std::nullopt;
    }
    const Path path = folder_ / "snapshots" / trim(read_file(folder_ / "refs/main")) / file_;
    return fs::is_regular_file(path, ignored) ? std::optional(path) : std::nullopt;
  }

  Path download() const {
    if (const std::string variable = hub_offline_variable(); !variable.empty()) {
      fail(variable + " is set");
    }
    const HubEntry entry = look_up();
    const HubLock lock(cache_ / ".locks" / folder_.filename() / (entry.hash + ".lock"));
    const Path blob = folder_ / "blobs" / entry.hash;
    if (!fs::exists(blob)) {
      fetch_blob(entry, blob);
    }
    Path link = folder_ / "snapshots" / entry.commit / file_;
    make_folder(link.parent_path());
    std::error_code failure;
    fs::create_symlink(blob.lexically_relative(link.parent_path()), link, failure);
    if (!fs::exists(link)) {
      write_shared_file(link, MappedFile(blob).bytes());
    }
    write_shared_file(folder_ / "refs/main", entry.commit);
    return link;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(
        "the pretrained weights are not in {} and cannot be downloaded: {}\nFetch {} on another "
        "machine, then replace --pretrained with: --init {} --init-partial",
        cache_.string(), cause, url_, file_);
  }

  static bool asks_for_token(const HttpResponse& response) {
    return response.is_from_origin && (response.status == 401 || response.status == 403);
  }

  // A public model needs no token, so a mirror learns of it only by asking.
  template <typename Send>
  static HttpResponse with_token_if_asked(HttpRequest& request, const Send& send) {
    HttpResponse response = send();
    if (asks_for_token(response) && request.token.empty()) {
      request.token = hub_token();
      if (!request.token.empty()) {
        response = send();
      }
    }
    return response;
  }

  std::string cause_of(const HttpResponse& response) const {
    if (!response.failure.empty()) {
      return response.failure;
    }
    const char* advice = hub_token_is_disabled()
                             ? " (HF_HUB_DISABLE_IMPLICIT_TOKEN keeps the token back)"
                         : keeps_token_private(url_)
                             ? " (check HF_TOKEN)"
                             : " (a token is sent only if HF_ENDPOINT is https, or this machine)";
    return fmt::format("the server answered {}{}", response.status,
                       asks_for_token(response) ? advice : "");
  }

  static bool may_pass(const HttpResponse& response) {
    return response.was_dropped || response.status >= 500 || response.status == 429 ||
           response.status == 408;
  }

  // `failures` is the number of tries in a row that have brought nothing.
  void wait_or_fail(const HttpResponse& response, int failures, const std::string& progress) const {
    const std::string cause = cause_of(response);
    if (response.retry_seconds > kLongestHubWaitSeconds) {
      fail(fmt::format("{}, and asks to wait {}{}", cause,
                       format_duration(static_cast<double>(response.retry_seconds)), progress));
    }
    if (failures == kHubAttempts) {
      fail(fmt::format("{}, after {} tries{}", cause, failures, progress));
    }
    const double seconds = std::max(static_cast<double>(response.retry_seconds),
                                    failures > 0 ? (1 << failures) / 8.0 : 0.0);
    log_info(fmt::format("{}{}; trying again in {}", cause, progress, format_duration(seconds)));
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  }

  // The hub describes a large file in the redirect to its storage, and redirects to itself when a
  // model was renamed.
  HttpResponse describe() const {
    HttpRequest request{.url = url_, .timeout_seconds = hub_timeout("HF_HUB_ETAG_TIMEOUT")};
    for (int redirects = 0, failures = 0; redirects <= kMostHubRedirects;) {
      HttpResponse response = with_token_if_asked(request, [&] { return http_head(request); });
      if (may_pass(response)) {
        wait_or_fail(response, ++failures, "");
      } else if (response.moved_to.empty() || response.headers.contains("x-linked-size")) {
        return response;
      } else {
        request.url = response.moved_to;
        ++redirects;
      }
    }
    fail("the server redirects without end");
  }

  HubEntry look_up() const {
    HttpResponse response = describe();
    if (!response.failure.empty() || response.status >= 400) {
      fail(cause_of(response));
    }
    const auto header = [&](const char* linked, const char* plain) {
      return response.headers[response.headers.contains(linked) ? linked : plain];
    };
    std::string hash = header("x-linked-etag", "etag");
    hash.erase(0, hash.starts_with("W/") ? 2 : 0);
    std::erase(hash, '"');
    const std::string commit = response.headers["x-repo-commit"];
    const std::int64_t size = parse_integer(header("x-linked-size", "content-length")).value_or(0);
    if (!is_hash_text(hash) || !is_hash_text(commit) || size <= 0) {
      fail("the answer lacks the file's version, hash or size, so it is not the hub's");
    }
    return {commit, hash, static_cast<std::uint64_t>(size)};
  }

  void fetch_blob(const HubEntry& entry, const Path& blob) const {
    const Path partial = own_incomplete_file(blob);
    make_folder(blob.parent_path());
    log_info(
        fmt::format("downloading {} ({:.1f} MB)", url_, static_cast<double>(entry.size) / 1e6));
    take_up_earlier_download(blob, partial);
    // Twice, as what an earlier download left may be the damaged part.
    for (int round = 0; round < 2 && !fs::exists(blob); ++round) {
      try {
        fetch_rest(entry, partial);
        append_to_file(partial, "", true);
        if (fs::file_size(partial) == entry.size &&
            (entry.hash.size() != 64 || sha256_text(MappedFile(partial).bytes()) == entry.hash)) {
          fs::rename(partial, blob);
        }
        fs::remove(partial);
      } catch (const std::runtime_error&) {
        // A job that has finished first has removed this one's file.
        if (!fs::exists(blob)) {
          throw;
        }
      }
    }
    remove_incomplete_files(blob);
    if (!fs::exists(blob)) {
      fail("what arrived does not have the size and hash that the hub states");
    }
  }

  void fetch_rest(const HubEntry& entry, const Path& partial) const {
    append_to_file(partial, "", false);
    std::uint64_t held = fs::file_size(partial);
    const auto kilobytes = [](std::uint64_t bytes) {
      return static_cast<std::int64_t>(bytes / 1000);
    };
    Progress progress("downloading (kB)", kilobytes(entry.size));
    progress.advance(kilobytes(held));
    const auto receive = [&](std::string_view bytes) {
      if (held + bytes.size() > entry.size) {
        fs::remove(partial);
        fail("the server sends more than the size that it states");
      }
      append_to_file(partial, bytes, false);
      progress.advance(kilobytes(held + bytes.size()) - kilobytes(held));
      held += bytes.size();
    };
    HttpRequest request{.url = url_, .timeout_seconds = hub_timeout("HF_HUB_DOWNLOAD_TIMEOUT")};
    for (int failures = 0; held < entry.size;) {
      const std::uint64_t before = held;
      const HttpResponse response =
          with_token_if_asked(request, [&] { return http_get(request, held, receive); });
      failures = held > before ? 0 : failures + 1;
      const std::string kept = fmt::format("; {} of {} bytes are kept", held, entry.size);
      if (response.status >= 400 && !may_pass(response)) {
        fail(cause_of(response) + kept);
      }
      if (held < entry.size) {
        wait_or_fail(response, failures, kept);
      }
    }
  }

  std::string file_;
  Path cache_;
  Path folder_;
  std::string url_;
};

}  // namespace

Path hub_file(const std::string& repository, const std::string& file) {
  const HubDownload download(repository, file);
  const std::optional<Path> cached = download.cached();
  return cached ? *cached : download.download();
}

}  // namespace fovea
