#include "text/tokenizer.hpp"

#include <catch2/catch.hpp>
#include <random>

#include "text/model_folder.hpp"

using Catch::Contains;
using test::byte_level_json;
using test::Ids;
using test::replaced;
using test::tokenizer_of;

namespace {

const std::string sentencepiece_json = R"({
  "normalizer": {"type": "Sequence", "normalizers": [
    {"type": "Prepend", "prepend": "▁"},
    {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
  "decoder": {"type": "Sequence", "decoders": [
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"},
    {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
  "model": {"type": "BPE", "unk_token": "?", "fuse_unk": true, "byte_fallback": true,
            "vocab": {"?": 0, "▁": 1, "a": 2, "▁a": 3, "<0xC3>": 4, "<0xA9>": 5},
            "merges": [["▁", "a"]]}})";

const std::string word_piece_json = R"({
  "normalizer": {"type": "BertNormalizer"},
  "pre_tokenizer": {"type": "BertPreTokenizer"},
  "post_processor": {"type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "C"}}, {"Sequence": {}}, {"SpecialToken": {"id": "S"}}],
    "special_tokens": {"C": {"ids": [1]}, "S": {"ids": [2]}}},
  "decoder": {"type": "WordPiece"},
  "model": {"type": "WordPiece", "unk_token": "U", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 6,
            "vocab": {"U": 0, "C": 1, "S": 2, "ca": 3, "cafe": 4, "##s": 5, "!": 6, "好": 7}}})";

std::string decoded(text::Decoder& decoder, const Ids& ids) {
  std::string text;
  for (const std::int64_t id : ids) text += decoder.next(id);
  return text.append(decoder.finish());
}

std::string decoded(const text::Tokenizer& tokenizer, const Ids& ids) {
  text::Decoder decoder(tokenizer);
  return decoded(decoder, ids);
}

}  // namespace

TEST_CASE("merges apply by rank, then from the left, and within a word") {
  const text::Tokenizer tokenizer = tokenizer_of(byte_level_json());
  CHECK(tokenizer.encode("").empty());
  CHECK(tokenizer.encode("aab") == Ids{258});
  CHECK(tokenizer.encode("aaa") == Ids{256, 'a'});
  CHECK(tokenizer.encode("b  a") == Ids{'b', ' ', 259});
  CHECK(tokenizer.encode("a<s>b<end><en") == Ids{'a', 260, 'b', 261, '<', 'e', 'n'});
  CHECK(tokenizer.size() == 262);
  CHECK(tokenizer.id_of("Ġa") == 259);
  CHECK(tokenizer.id_of("<end>") == 261);
  CHECK_FALSE(tokenizer.id_of("ba"));
}

TEST_CASE("ignore_merges takes a word that is a token as it is") {
  const std::string json = replaced(byte_level_json(), R"("a ab",)", "");
  CHECK(tokenizer_of(json).encode("aab") == Ids{'a', 257});
  const std::string whole = replaced(json, R"("BPE",)", R"("BPE", "ignore_merges": true,)");
  CHECK(tokenizer_of(whole).encode("aab") == Ids{258});
}

TEST_CASE("a long word and a long run of marks take near-linear time") {
  const text::Tokenizer tokenizer =
      tokenizer_of(replaced(byte_level_json(), "null", R"({"type": "NFC"})"));
  CHECK((tokenizer.encode(std::string(400'000, 'a')) == Ids(200'000, 256)));
  std::string marks;
  for (int k = 0; k < 50'000; ++k) marks += "\u0301\u0323";
  CHECK(test::spelt(tokenizer, tokenizer.encode(marks)).find("\u0301") == 100'000);
}

TEST_CASE("any text survives a round trip") {
  const text::Tokenizer tokenizer = tokenizer_of(byte_level_json());
  text::Decoder decoder(tokenizer);
  std::mt19937 dice(1);
  for (int round = 0; round < 300; ++round) {
    std::string text;
    for (auto left = dice() % 30; left > 0; --left) {
      const char32_t any = dice() % (0x110000 >> dice() % 14);
      const bool surrogate = any >= 0xD800 && any < 0xE000;
      text::append_character(text, surrogate || dice() % 2 == 0 ? U"aab \n"[dice() % 5] : any);
    }
    REQUIRE(decoded(decoder, tokenizer.encode(text)) == text);
  }
}

TEST_CASE("bytes that are not UTF-8 become U+FFFD, in encoding as in decoding") {
  const text::Tokenizer tokenizer = tokenizer_of(byte_level_json());
  CHECK(tokenizer.encode("\xFFx\xE2\x82y\xED\xA0\xF0\x9F") == tokenizer.encode("�x�y���"));
  std::mt19937 dice(2);
  for (int round = 0; round < 300; ++round) {
    Ids bytes(dice() % 20);
    for (std::int64_t& byte : bytes) byte = static_cast<std::int64_t>(120 + dice() % 136);
    const std::string text(bytes.begin(), bytes.end());
    REQUIRE(decoded(tokenizer, tokenizer.encode(text)) == decoded(tokenizer, bytes));
  }
}

TEST_CASE("the decoder gives whole characters, and nothing for special or unused ids") {
  text::Decoder decoder(tokenizer_of(byte_level_json()));
  for (const int id : {0xE2, 260, 0x82, 9999, -1}) CHECK(decoder.next(id).empty());
  CHECK(decoder.next(0xAC) == "€");
  CHECK(decoder.next(0xE2).empty());
  CHECK(decoder.finish() == "�");
  CHECK(decoder.next(259) == " a");
}

TEST_CASE("SentencePiece marks spaces, and falls back to bytes and then to the unknown") {
  const text::Tokenizer tokenizer = tokenizer_of(sentencepiece_json);
  CHECK(tokenizer.encode("").empty());
  CHECK(tokenizer.encode("aé  axy") == Ids{3, 4, 5, 1, 3, 0});
  text::Decoder decoder(tokenizer);
  CHECK(decoded(decoder, {3, 4, 5, 1, 3}) == "aé  a");
  CHECK(decoded(decoder, {1, 3}) == " a");
}

TEST_CASE("WordPiece cleans a text, takes the longest pieces, and keeps its frame when cut") {
  const text::Tokenizer tokenizer = tokenizer_of(word_piece_json);
  CHECK(tokenizer.encode("") == Ids{1, 2});
  CHECK(tokenizer.encode("CAF\u200bÉS!\tca好cax", false) == Ids{4, 5, 6, 3, 7, 0});
  CHECK(tokenizer.encode("cafess cafesss", false) == Ids{4, 5, 5, 0});
  CHECK(tokenizer.encode("cafes ca", true, 4) == Ids{1, 4, 5, 2});
  CHECK_THROWS_WITH(tokenizer.encode("ca", true, 1), Contains("cannot hold the 2 tokens"));
  CHECK(decoded(tokenizer, {4, 5, 6, 3}) == "cafes! ca");
}

TEST_CASE("a component that is not supported, or damaged, is refused by name") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>({
      {R"("BPE")", R"("Unigram")", R"("model.type" is "Unigram", which is not supported)"},
      {"null", R"({"type": "Precompiled"})", R"("normalizer.type" is "Precompiled")"},
      {R"("ByteLevel",)", R"("UnicodeScripts",)", R"("pre_tokenizer.type" is "UnicodeScripts")"},
      {R"("ByteLevel"})", R"("CTC"})", R"("decoder.type" is "CTC")"},
      {"null", R"(null, "post_processor": {"type": "Other"})", R"("post_processor.type" is)"},
      {R"("ByteLevel",)", R"("Split", "pattern": {"Regex": "[a[b]]"},)", "cannot nest"},
      {R"("ByteLevel",)", R"("Split", "pattern": {"Regex": "(a"},)", "missing closing"},
      {R"("BPE")", R"("BPE", "dropout": 0.1)", R"("model.dropout" is not supported)"},
      {R"("BPE")", R"("BPE", "end_of_word_suffix": "</w>")", "end_of_word_suffix"},
      {R"("special")", R"("single_word": true, "special")", "added_tokens[0].single_word"},
      {"a ab", "b a", R"(needs the token "ba")"},
      {"a ab", "aab", "merge 2 is not a pair"},
      {R"(["a", "a"])", R"(["a", 1])", "merge 1 is not a pair"},
      {"259", "-1", R"(the token "Ġa" has no valid id)"},
      {"261", "99999999999", "too large for an id"},
  }));
  CHECK_THROWS_WITH(tokenizer_of(replaced(byte_level_json(), from, to)),
                    Contains("tokenizer.json") && Contains(message));
}

TEST_CASE("a file with a random change works or gives a runtime_error") {
  std::mt19937 dice(3);
  int refused = 0;
  constexpr int rounds = 400;
  for (int round = 0; round < rounds; ++round) {
    std::string json = round % 2 == 0 ? sentencepiece_json : word_piece_json;
    json[dice() % json.size()] = "09az\"[{ "[dice() % 8];
    try {
      const text::Tokenizer tokenizer = tokenizer_of(json);
      decoded(tokenizer, tokenizer.encode("a cafés 好!"));
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  CHECK((refused > 0 && refused < rounds));
}
