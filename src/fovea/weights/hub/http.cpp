#include "fovea/weights/hub/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <memory>

#include "fovea/base/process.h"
#include "fovea/base/text/text.h"

namespace fovea {

namespace {

struct UrlOrigin {
  std::string scheme;
  std::string host;
  std::string port;

  bool operator==(const UrlOrigin&) const = default;
};

/// As the library that connects reads it. Empty for what is no address.
UrlOrigin origin_of(const char* url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  curl_url_set(parsed.get(), CURLUPART_URL, url, CURLU_GUESS_SCHEME);
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return lowercase(text == nullptr ? "" : text);
  };
  return {part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT)};
}

/// A mirror may also send its callers on from http to https.
bool is_same_server(const UrlOrigin& asked, const UrlOrigin& named) {
  return named == asked || (asked == UrlOrigin{"http", named.host, "80"} &&
                            named == UrlOrigin{"https", asked.host, "443"});
}

bool is_loopback_host(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET);
}

/// The hosts that the environment keeps from its proxy, and the loopback interface.
std::string no_proxy_with_loopback() {
  const char* lower = std::getenv("no_proxy");
  const char* listed = lower != nullptr ? lower : std::getenv("NO_PROXY");
  const std::string hosts = listed != nullptr ? listed : "";
  return hosts == "*" ? hosts : "localhost,::1,127.0.0.0/8," + hosts;
}

class CurlTransfer {
 public:
  explicit CurlTransfer(const HttpRequest& request) : origin_(origin_of(request.url.c_str())) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_USERAGENT, fmt::format("fovea/{}", fovea_version()).c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, cause_.data());
    set(CURLOPT_CONNECTTIMEOUT, request.timeout_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
    set(CURLOPT_HEADERFUNCTION, &CurlTransfer::on_header);
    set(CURLOPT_HEADERDATA, this);
    if (!request.token.empty() && keeps_token_private(request.url)) {
      if (origin_.scheme == "http") {
        // A proxy would read the token.
        set(CURLOPT_NOPROXY, no_proxy_with_loopback().c_str());
      }
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    // The library, unlike the curl program and Python's clients, reads none of these itself.
    for (const auto& [name, option] : {std::pair("SSL_CERT_DIR", CURLOPT_CAPATH),
                                       {"SSL_CERT_FILE", CURLOPT_CAINFO},
                                       {"CURL_CA_BUNDLE", CURLOPT_CAINFO},
                                       {"REQUESTS_CA_BUNDLE", CURLOPT_CAINFO}}) {
      if (const char* value = std::getenv(name); value != nullptr && *value != 0) {
        set(option, value);
      }
    }
  }

  HttpResponse head() {
    set(CURLOPT_NOBODY, 1L);
    return perform();
  }

  HttpResponse get(std::uint64_t offset, const std::function<void(std::string_view)>& receive) {
    repeated_ = offset;
    receive_ = &receive;
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_WRITEFUNCTION, &CurlTransfer::on_body);
    set(CURLOPT_WRITEDATA, this);
    if (offset > 0) {
      set(CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
    }
    return perform();
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  HttpResponse perform() {
    const CURLcode code = curl_easy_perform(handle_.get());
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &response_.status);
    const char* last_url = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_EFFECTIVE_URL, &last_url);
    response_.is_from_origin = origin_of(last_url) == origin_;
    if (code != CURLE_OK) {
      response_.failure = cause_[0] != 0 ? cause_.data() : curl_easy_strerror(code);
      response_.was_dropped = was_dropped(code);
    }
    const char* next_url = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &next_url);
    if (next_url != nullptr && is_same_server(origin_, origin_of(next_url))) {
      response_.moved_to = next_url;
    }
    curl_off_t retry_seconds = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RETRY_AFTER, &retry_seconds);
    response_.retry_seconds = retry_seconds;
    return response_;
  }

  bool was_dropped(CURLcode code) const {
    long sent_bytes = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_REQUEST_SIZE, &sent_bytes);
    constexpr std::array codes = {CURLE_GOT_NOTHING,      CURLE_RECV_ERROR, CURLE_SEND_ERROR,
                                  CURLE_PARTIAL_FILE,     CURLE_HTTP2,      CURLE_HTTP2_STREAM,
                                  CURLE_SSL_CONNECT_ERROR};
    return std::ranges::count(codes, code) > 0 ||
           (code == CURLE_OPERATION_TIMEDOUT && sent_bytes > 0);
  }

  static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    const std::string_view line(bytes, count);
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      static_cast<CurlTransfer*>(self)->response_.headers[lowercase(line.substr(0, colon))] =
          trim(line.substr(colon + 1));
    }
    return count;
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<CurlTransfer*>(self);
    try {
      transfer.deliver({bytes, count});
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      return 0;
    }
    return count;
  }

  void deliver(std::string_view bytes) {
    long status = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status == 200) {
      const std::size_t known = std::min<std::uint64_t>(repeated_, bytes.size());
      repeated_ -= known;
      bytes.remove_prefix(known);
    }
    if (status == 200 || status == 206) {
      (*receive_)(bytes);
    }
  }

  UrlOrigin origin_;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  HttpResponse response_;
  std::uint64_t repeated_ = 0;
  const std::function<void(std::string_view)>* receive_ = nullptr;
  std::exception_ptr thrown_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

bool keeps_token_private(const std::string& url) {
  const UrlOrigin origin = origin_of(url.c_str());
  return origin.scheme == "https" || (origin.scheme == "http" && is_loopback_host(origin.host));
}

HttpResponse http_head(const HttpRequest& request) { return CurlTransfer(request).head(); }

HttpResponse http_get(const HttpRequest& request, std::uint64_t offset,
                      const std::function<void(std::string_view)>& receive) {
  return CurlTransfer(request).get(offset, receive);
}

}  // namespace fovea
