#include "text/regex.hpp"
#include "text/stages.hpp"
#include "text/unicode.hpp"

namespace text {
namespace {

Rewrite to_form(const std::string& form) {
  return [form](std::string_view text) { return normal_form(text, form); };
}

Rewrite bert_normalizer(const Config& step) {
  std::vector<Rewrite> rewrites;
  if (step.flag("clean_text", true)) {
    rewrites.push_back(replacing(Regex(R"([\p{Cc}\p{Cf}\p{Co}\x{FFFD}](?<![\t\n\r]))"), ""));
    rewrites.push_back(replacing(Regex(R"(\s)"), " "));
  }
  if (step.flag("handle_chinese_chars", true)) {  // a space goes on each side of an ideograph
    const std::string ideograph =
        R"([\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF})"
        R"(\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}])";
    rewrites.push_back(replacing(Regex("(?=" + ideograph + ")"), " "));
    rewrites.push_back(replacing(Regex("(?<=" + ideograph + ")"), " "));
  }
  const bool lowers = step.flag("lowercase", true);
  if (step.flag("strip_accents", lowers)) {
    rewrites.push_back(to_form("NFD"));
    rewrites.push_back(replacing(Regex(R"(\p{Mn})"), ""));
  }
  if (lowers) rewrites.emplace_back(lowercase);
  return chain(rewrites);
}

Rewrite read_step(const Config& step) {
  const std::string type = step.string("type");
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") return to_form(type);
  if (type == "Lowercase") return lowercase;
  if (type == "BertNormalizer") return bert_normalizer(step);
  if (type == "Replace") return replacing(Regex::read(step.at("pattern")), step.string("content"));
  if (type == "Prepend") {
    return [prefix = step.string("prepend")](std::string_view text) {
      return text.empty() ? "" : prefix + std::string(text);
    };
  }
  refuse(step);
}

}  // namespace

Rewrite read_normalizer(const Config& file) {
  std::vector<Rewrite> rewrites;
  for (const Config& step : steps_of(file, "normalizer", "normalizers")) {
    rewrites.push_back(read_step(step));
  }
  return chain(rewrites);
}

}  // namespace text
