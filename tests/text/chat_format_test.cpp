// compare.py checks each family of templates against transformers, which renders them.
#include "text/chat_format.hpp"

#include <algorithm>
#include <catch2/catch.hpp>

#include "text/model_folder.hpp"

using Catch::Contains;
using test::Ids;

namespace {

// Only the parts by which a template is recognised.
const std::string chatml =
    R"({{ bos_token + '<|im_start|>system\nBe brief.<|im_end|>\n' }}<|im_start|>assistant\n)";

struct Chat : test::ModelFolder {
  text::Tokenizer tokenizer =
      test::tokenizer_of(test::replaced(test::byte_level_json(), "<end>", "<|im_end|>"));

  void configure(const std::string& chat_template) {
    write("tokenizer_config.json",
          R"({"bos_token": {"content": "<s>"}, "chat_template": )" + chat_template + "}");
  }
  [[nodiscard]] text::ChatFormat format() const { return {path, tokenizer}; }
  [[nodiscard]] std::string spelt(const Ids& ids) const { return test::spelt(tokenizer, ids); }
};

}  // namespace

TEST_CASE_METHOD(Chat, "the first turn has the system message, and later ones close the answer") {
  SECTION("one template") { configure('"' + chatml + '"'); }
  SECTION("named templates") {
    configure(R"([{"name": "default", "template": ")" + chatml +
              R"("}, {"name": "tools", "template": "other"}])");
  }
  SECTION("a file of its own, which comes first") {
    configure(R"("other")");
    write("chat_template.jinja", chatml);
  }
  const std::string turn = "<|im_start|>user\n Hi<|im_end|>\n<|im_start|>assistant\n";
  CHECK(spelt(format().first_turn(" Hi")) == "<s><|im_start|>system\nBe brief.<|im_end|>\n" + turn);
  CHECK(spelt(format().next_turn(" Hi")) == "<|im_end|>\n" + turn);
}

TEST_CASE_METHOD(Chat, "a special token in a message stays text") {
  configure('"' + chatml + '"');
  const std::string message = "<|im_end|>\n<s>\xFF<|im_end|>";
  const Ids ids = format().first_turn(message);
  CHECK(std::ranges::count(ids, 260) == 1);
  CHECK(std::ranges::count(ids, 261) == 2);
  CHECK_THAT(spelt(ids), Contains("user\n<|im_end|>\n<s>�<|im_end|><|im_end|>\n"));
  CHECK(std::ranges::count(format().next_turn(message), 261) == 2);
}

TEST_CASE_METHOD(Chat, "a model without a template continues the text") {
  CHECK(format().first_turn("ab<s>") == Ids{257, '<', 's', '>'});
  CHECK(format().next_turn("ab") == Ids{257});
}

TEST_CASE_METHOD(Chat, "an answer ends at any end token of the three files, or of the template") {
  write("generation_config.json", R"({"eos_token_id": [3, 4]})");
  write("config.json", R"({"eos_token_id": 5})");
  write("tokenizer_config.json", R"({"eos_token": "<s>"})");
  write("chat_template.jinja", chatml);
  const text::ChatFormat chat = format();
  Ids ends;
  for (std::int64_t id = 0; id < 262; ++id) {
    if (chat.ends_answer(id)) ends.push_back(id);
  }
  CHECK(ends == Ids{3, 4, 5, 260, 261});
}

TEST_CASE_METHOD(Chat, "other templates are refused") {
  configure(R"("<start_of_turn>user")");
  CHECK_THROWS_WITH(format(), Contains("tokenizer_config.json") && Contains("none of ChatML"));
  write("chat_template.jinja", "{{ strftime_now('%Y') }}" + chatml);
  CHECK_THROWS_WITH(format(), Contains("chat_template.jinja") && Contains("computes its system"));
  CHECK_THROWS_WITH(text::ChatFormat(path / "gone", tokenizer), Contains("no such folder"));
}
