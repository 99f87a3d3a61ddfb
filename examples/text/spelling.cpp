#include <charconv>

#include "text/regex.hpp"
#include "text/stages.hpp"
#include "text/unicode.hpp"

namespace text {
namespace {

/// The byte that a token such as <0x0A> names, or else the token.
std::string named_byte(std::string_view token) {
  if (token.size() == 6 && token.starts_with("<0x") && token.ends_with('>')) {
    unsigned char byte = 0;
    if (std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5]) {
      return {static_cast<char>(byte)};
    }
  }
  return std::string(token);
}

std::string after_space(std::string_view token) { return ' ' + std::string(token); }

Rewrite read_word_piece_decoder(const Config& step) {
  Rewrite join = [prefix = step.string("prefix", "##")](std::string_view token) {
    return token.starts_with(prefix) ? std::string(token.substr(prefix.size()))
                                     : after_space(token);
  };
  if (!step.flag("cleanup", true)) return join;
  return chain({join, replacing(Regex(R"( (?=[.?!,]|n't|'(?:m|s|ve|re)))"), "")});
}

bool strips_first_space(const Config& strip) {
  return strip.string("content") == " " && strip.size("start") == 1 && strip.size("stop") == 0;
}

}  // namespace

Spelling read_decoder(const Config& file) {
  if (!file.has("decoder")) return {after_space, true};
  std::vector<Rewrite> rewrites;
  bool drops_first_space = false;
  bool gave_bytes = false;  // which need not be UTF-8, so that no rewrite may follow
  bool fused = false;       // after which a step works on the whole text, and not on each token
  for (const Config& step : steps_of(file, "decoder", "decoders")) {
    const std::string type = step.string("type");
    if (type == "Fuse") {
      fused = true;
    } else if (type == "Strip" && fused && strips_first_space(step)) {
      drops_first_space = true;
    } else if (gave_bytes || fused) {
      step.fail("type", "is \"" + type + "\", which is not supported after the steps before it");
    } else if (type == "ByteLevel" || type == "ByteFallback") {
      rewrites.emplace_back(type == "ByteLevel" ? printable_to_bytes : named_byte);
      gave_bytes = true;
    } else if (type == "Replace") {
      rewrites.push_back(replacing(Regex::read(step.at("pattern")), step.string("content")));
    } else if (type == "Metaspace") {
      rewrites.push_back(replacing(Regex::literal(step.string("replacement")), " "));
      drops_first_space = prepend_scheme(step) != "never";
    } else if (type == "WordPiece") {
      rewrites.push_back(read_word_piece_decoder(step));
      drops_first_space = true;
    } else {
      refuse(step);
    }
  }
  return {chain(rewrites), drops_first_space};
}

}  // namespace text
