#include "text/chat_format.hpp"

#include <algorithm>
#include <ctime>
#include <sstream>

#include "text/config.hpp"
#include "text/files.hpp"
#include "text/regex.hpp"
#include "text/unicode.hpp"

namespace text {
namespace {

using Ids = std::vector<std::int64_t>;
using Markup = ChatFormat::Markup;

/// A chat template's Jinja source, and the tokens that it knows as variables.
struct Template {
  std::filesystem::path file;
  std::string source;
  std::string bos_token;
  std::string eos_token;

  [[nodiscard]] bool mentions(std::string_view part) const {
    return source.find(part) != std::string::npos;
  }

  /// The first match of the pattern, or nothing.
  [[nodiscard]] std::string extract(std::string_view pattern) const {
    const std::vector found = Regex(pattern).matches(source);
    return found.empty() ? "" : source.substr(found[0].begin, found[0].end - found[0].begin);
  }

  [[nodiscard]] bool trims_messages() const {
    return !extract(R"(content'?\]? *(\| *trim|\.strip\(\)))").empty();
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    fail_in(file, "the chat template is not supported: " + reason);
  }
};

/// A token is a string in newer files, and an object in older ones.
std::string token_at(const Config& config, const std::string& key) {
  return config.has_string(key) ? config.string(key) : config.string(key + ".content", "");
}

/// The source is empty if the model has no template.
Template read_template(const std::filesystem::path& folder) {
  Template found = {folder / "tokenizer_config.json", "", "", ""};
  if (std::filesystem::exists(found.file)) {
    const Config config(found.file);
    found.bos_token = token_at(config, "bos_token");
    found.eos_token = token_at(config, "eos_token");
    for (const Config& entry : config.list("chat_template")) {  // one string, or named templates
      if (entry.has_string("")) found.source = entry.string("");
      if (entry.string("name", "") == "default") found.source = entry.string("template");
    }
    if (config.has("chat_template") && found.source.empty()) found.refuse("it has no default");
  }
  if (const std::filesystem::path own = folder / "chat_template.jinja"; exists(own)) {
    std::ostringstream content;
    content << open_file(own).rdbuf();
    found.file = own;
    found.source = valid_utf8(content.str());
  }
  // A Jinja string may hold a line break either as it is or escaped.
  found.source = Regex::literal("\\n").replace(found.source, "\n");
  return found;
}

Markup chatml(const Template& chat) {
  // The default system message is a Jinja string that holds the whole turn, and no expression.
  const std::string system = chat.extract(R"(<\|im_start\|>system\n[^'"{}<\\]+<\|im_end\|>\n)");
  if (system.empty() && chat.mentions("You are")) chat.refuse("it computes its system message");
  const std::string start = chat.mentions("bos_token") ? chat.bos_token : "";
  const std::string user = "<|im_start|>user\n";
  return {start + system + user, "<|im_end|>\n" + user, "<|im_end|>\n<|im_start|>assistant\n"};
}

std::string today() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  char date[32];
  return {date, std::strftime(date, sizeof date, "%d %b %Y", localtime_r(&now, &local))};
}

Markup llama3(const Template& chat) {
  const auto header = [](const std::string& role) {
    return "<|start_header_id|>" + role + "<|end_header_id|>\n\n";
  };
  std::string system;
  // From 3.1 on, every conversation begins with two dates. Only 3.2 reads the clock.
  if (const std::string known = chat.extract(R"(Cutting Knowledge Date: [^\n]*\n)");
      !known.empty()) {
    const std::string date =
        chat.mentions("strftime_now") ? today() : chat.extract(R"((?<=date_string = ")[^"]*)");
    system = header("system") + known + "Today Date: " + date + "\n\n<|eot_id|>";
  }
  return {chat.bos_token + system + header("user"), "<|eot_id|>" + header("user"),
          "<|eot_id|>" + header("assistant")};
}

Markup llama2(const Template& chat) {
  const std::string user = chat.bos_token + "[INST] ";
  return {user, ' ' + chat.eos_token + user, " [/INST]"};
}

Markup zephyr(const Template& chat) {
  const std::string end = chat.eos_token + '\n';
  return {"<|user|>\n", end + "<|user|>\n", end + "<|assistant|>\n"};
}

Markup recognise(const Template& chat) {
  if (chat.mentions("<|start_header_id|>") && chat.mentions("<|eot_id|>")) return llama3(chat);
  if (chat.mentions("strftime_now")) chat.refuse("it computes its system message");
  if (chat.mentions("<|im_start|>assistant\n") && chat.mentions("<|im_end|>")) return chatml(chat);
  if (chat.mentions("bos_token + '[INST] '") && chat.mentions("<<SYS>>")) return llama2(chat);
  if (chat.mentions("'<|user|>\n' + message['content'] + eos_token }}\n")) return zephyr(chat);
  chat.refuse("it is none of ChatML, Llama 3, Llama 2 and Zephyr");
}

/// Jinja trims as Python does, which also counts ASCII's four separators as spaces.
std::string trimmed(std::string_view message) {
  const auto is_python_space = [](char32_t c) { return is_space(c) || (c >= 0x1C && c <= 0x1F); };
  return std::string(trim_end(trim_start(valid_utf8(message), is_python_space), is_python_space));
}

}  // namespace

ChatFormat::ChatFormat(const std::filesystem::path& folder, Tokenizer tokenizer)
    : tokenizer_(std::move(tokenizer)) {
  if (!is_directory(folder)) fail_in(folder, "there is no such folder");
  const Template chat = read_template(folder);
  has_template_ = !chat.source.empty();
  if (has_template_) {
    markup_ = recognise(chat);
    trims_messages_ = chat.trims_messages();
  }

  for (const char* name : {"generation_config.json", "config.json"}) {
    if (!exists(folder / name)) continue;
    for (const Config& id : Config(folder / name).list("eos_token_id")) {
      end_ids_.push_back(static_cast<std::int64_t>(id.size("")));
    }
  }
  // A model tuned for chat may still name only the end token of the model that it was tuned from.
  const std::string close = markup_.before_next.substr(0, markup_.before_next.find('>') + 1);
  for (const std::string& token : {chat.eos_token, close}) {
    if (const std::optional id = tokenizer_.id_of(token)) end_ids_.push_back(*id);
  }
}

Ids ChatFormat::turn(std::string_view before, std::string_view message, bool framed) const {
  const std::string typed = trims_messages_ ? trimmed(message) : std::string(message);
  return tokenizer_.encode_typed(before, typed, markup_.after, framed);
}

Ids ChatFormat::first_turn(std::string_view message) const {
  return turn(markup_.before_first, message, !has_template_);
}

Ids ChatFormat::next_turn(std::string_view message) const {
  if (!has_template_) return turn("", message, false);
  // SentencePiece puts a space before a text, which must not come between an answer and its close.
  // So a word stands in for the answer, and its ids are dropped.
  const std::string answer = "a";
  Ids ids = turn(answer + markup_.before_next, message, false);
  ids.erase(ids.begin(), ids.begin() + std::ssize(tokenizer_.encode(answer, false)));
  return ids;
}

bool ChatFormat::ends_answer(std::int64_t id) const { return std::ranges::count(end_ids_, id) > 0; }

}  // namespace text
