#include "text/added_tokens.hpp"

#include "text/unicode.hpp"

namespace text {

void AddedTokens::add(AddedToken token) {
  if (token.content.empty()) return;
  auto& tokens = by_first_byte_[static_cast<unsigned char>(token.content[0])];
  tokens.push_back(std::move(token));
}

const AddedToken* AddedTokens::token_at(std::string_view text, std::size_t at, Range typed) const {
  const AddedToken* longest = nullptr;
  for (const AddedToken& token : by_first_byte_[static_cast<unsigned char>(text[at])]) {
    const std::size_t size = token.content.size();
    if (token.special && at < typed.end && at + size > typed.begin) continue;
    if (longest != nullptr && longest->content.size() >= size) continue;
    if (text.substr(at).starts_with(token.content)) longest = &token;
  }
  return longest;
}

std::vector<Segment> AddedTokens::split(std::string_view text, Range typed) const {
  std::vector<Segment> segments;
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size();) {
    const AddedToken* token = token_at(text, at, typed);
    if (token == nullptr) {
      ++at;
      continue;
    }
    Range range = {at, at + token->content.size()};
    if (token->takes_space_before)
      range.begin = done + trim_end(text.substr(done, at - done)).size();
    if (token->takes_space_after)
      range.end = text.size() - trim_start(text.substr(range.end)).size();
    if (range.begin > done) segments.push_back({{done, range.begin}, std::nullopt});
    segments.push_back({range, token->id});
    at = done = range.end;
  }
  if (done < text.size()) segments.push_back({{done, text.size()}, std::nullopt});
  return segments;
}

}  // namespace text
