#include "refusal.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace etch::detail {

void refuse_truncated(const std::string& how) { throw Refusal("the file is truncated: " + how); }
void refuse_damaged(const std::string& how) { throw Refusal("the file is damaged: " + how); }
void refuse_with_errno() { throw Refusal(std::generic_category().message(errno)); }

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown(text.substr(0, longest));
  for (char& c : shown) c = static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
  return '"' + shown + (text.size() > longest ? "...\"" : "\"");
}

void refuse_as_other(std::string_view start, const char* wanted) {
  const std::string_view text = start.substr(0, 4096);
  const std::size_t blanks = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  const std::string_view words = text.substr(std::min(blanks, text.size()));
  if (text.empty()) throw Refusal("the file is empty");
  if (words.starts_with("version https://git-lfs"))
    throw Refusal("it is a Git LFS pointer, not the data; run git lfs pull");
  if (text.size() < 9 &&
      text.find_first_of(std::string_view("\0\x93\x89\xff\x1f", 5)) != std::string_view::npos) {
    refuse_truncated("it ends within its header");
  }
  if (words.starts_with('<'))
    throw Refusal("it is a web page (HTML), not the data; download it again");
  if (text.size() > 1 && text[0] == '\x80' && text[1] >= 2 && text[1] <= 5)
    throw Refusal(pickle_advice);
  throw Refusal(std::string("it is not ") + wanted + " file");
}

}  // namespace etch::detail
