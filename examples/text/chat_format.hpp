// The tokens that a chat model expects around each message.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer.hpp"

namespace text {

/// Gives a conversation's ids one turn at a time, so that a key-value cache can keep the earlier
/// ones. With the answers between them, they are the ids of transformers' `apply_chat_template`.
///
/// The model's template is not run, but recognised as ChatML, Llama 3, Llama 2 or Zephyr. A model
/// without one continues the text. A special token spelt out in a message stays text.
class ChatFormat {
 public:
  /// Reads the model's folder. Throws std::runtime_error for a template of another family.
  ChatFormat(const std::filesystem::path& folder, Tokenizer tokenizer);

  /// The default system message, if any, then the user's message and the opening of the answer.
  [[nodiscard]] std::vector<std::int64_t> first_turn(std::string_view message) const;

  /// The close of the previous answer, then the user's message and the opening of the next answer.
  /// The close includes the token that ends an answer, so do not give the model that token before.
  [[nodiscard]] std::vector<std::int64_t> next_turn(std::string_view message) const;

  /// Whether the model ends its answer by this id.
  [[nodiscard]] bool ends_answer(std::int64_t id) const;

  /// The text around the user's messages.
  struct Markup {
    std::string before_first;
    std::string before_next;
    std::string after;
  };

 private:
  [[nodiscard]] std::vector<std::int64_t> turn(std::string_view before, std::string_view message,
                                               bool framed) const;

  Tokenizer tokenizer_;
  Markup markup_;
  bool has_template_ = false;
  bool trims_messages_ = false;
  std::vector<std::int64_t> end_ids_;
};

}  // namespace text
