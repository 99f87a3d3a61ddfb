#include "text/tokenizer.hpp"

#include <algorithm>
#include <map>

#include "text/added_tokens.hpp"
#include "text/stages.hpp"
#include "text/unicode.hpp"

namespace text {
namespace {

using Ids = std::vector<std::int64_t>;

std::int64_t read_id(const Config& parent, std::string_view key) {
  if (parent.size(key) > max_id) parent.fail(key, "is too large for an id");
  return static_cast<std::int64_t>(parent.size(key));
}

/// The model's own tokens around a text, such as [CLS] and [SEP].
struct Frame {
  Ids before;
  Ids after;

  [[nodiscard]] Ids around(Ids ids) const {
    ids.insert(ids.begin(), before.begin(), before.end());
    ids.insert(ids.end(), after.begin(), after.end());
    return ids;
  }
};

Frame read_post_processor(const Config& file) {
  Frame frame;
  for (const Config& step : steps_of(file, "post_processor", "processors")) {
    if (step.string("type") == "ByteLevel") continue;  // which changes only offsets into the text
    if (step.string("type") != "TemplateProcessing") refuse(step);
    Ids before;
    Ids* side = &before;
    for (const Config& item : step.at("single").list("")) {
      if (item.has("Sequence")) {
        side = &frame.after;
        continue;
      }
      const Config token = step.at("special_tokens").at(item.string("SpecialToken.id"));
      for (const Config& id : token.list("ids")) side->push_back(read_id(id, ""));
    }
    frame.before.insert(frame.before.begin(), before.begin(), before.end());
  }
  return frame;
}

Model read_model(const Config& model, const Vocabulary& vocabulary, const Merges& merges) {
  // The oldest files name no type.
  const std::string type = model.string("type", model.has("merges") ? "BPE" : "WordPiece");
  if (type != "BPE" && type != "WordPiece") refuse(model);
  if (vocabulary.entries().empty()) model.fail("vocab", "maps no token to an id");
  return type == "BPE" ? read_bpe(model, vocabulary, merges) : read_word_piece(model, vocabulary);
}

std::string_view part_of(std::string_view text, Range range) {
  return text.substr(range.begin, range.end - range.begin);
}

}  // namespace

struct Tokenizer::Parts {
  Vocabulary vocabulary;
  Model model;
  Rewrite normalize;
  PreTokenizer split_words;
  Frame frame;
  Spelling spelling;

  AddedTokens raw_tokens;         // found before the text is normalized
  AddedTokens normalized_tokens;  // found after
  std::map<std::string, std::int64_t, std::less<>> added_ids;

  std::vector<std::string> bytes;  // by id
  std::vector<bool> special;       // by id
  std::size_t longest = 0;         // of the tokens' bytes

  explicit Parts(TokenizerFile file)
      : vocabulary(std::move(file.vocabulary)),
        model(read_model(file.settings.at("model"), vocabulary, file.merges)),
        normalize(read_normalizer(file.settings)),
        split_words(read_pre_tokenizer(file.settings)),
        frame(read_post_processor(file.settings)),
        spelling(read_decoder(file.settings)) {
    file.merges.clear();  // so that the next table can take their memory
    const std::vector added = file.settings.list("added_tokens");
    bytes.reserve(vocabulary.entries().size() + added.size());
    for (const auto& [token, id] : vocabulary.entries()) spell(token, id, false);
    for (const Config& entry : added) add_token(entry);
  }

  void spell(std::string_view token, std::size_t id, bool is_special) {
    if (id >= bytes.size()) {
      bytes.resize(id + 1);
      special.resize(id + 1);
    }
    bytes[id] = spelling.bytes_of_token(token);
    special[id] = is_special;
    longest = std::max(longest, bytes[id].size());
  }

  void add_token(const Config& entry) {
    if (entry.flag("single_word", false)) entry.fail("single_word", "is not supported");
    AddedToken token = {entry.string("content"), read_id(entry, "id"), entry.flag("special", false),
                        entry.flag("lstrip", false), entry.flag("rstrip", false)};
    if (const std::optional known = vocabulary.find(token.content)) token.id = *known;
    added_ids[token.content] = token.id;
    const bool normalized = entry.flag("normalized", !token.special);
    if (normalized) token.content = normalize(token.content);
    spell(token.content, token.id, token.special);
    (normalized ? normalized_tokens : raw_tokens).add(std::move(token));
  }

  /// The ids of valid UTF-8, with no special token in the range `typed`.
  [[nodiscard]] Ids encode(std::string_view text, Range typed) const {
    Ids ids;
    for (const auto& [range, id] : raw_tokens.split(text, typed)) {
      if (id) {
        ids.push_back(*id);
        continue;
      }
      // Where a position in the text lies once this segment is normalized.
      const auto moved = [&, within = range](std::size_t position) {
        const std::size_t end = std::clamp(position, within.begin, within.end);
        return normalize(part_of(text, {within.begin, end})).size();
      };
      const Range moved_typed = {moved(typed.begin), moved(typed.end)};
      append_normalized(normalize(part_of(text, range)), moved_typed, range.begin == 0, ids);
    }
    return ids;
  }

  void append_normalized(std::string_view text, Range typed, bool at_start, Ids& ids) const {
    for (const auto& [range, id] : normalized_tokens.split(text, typed)) {
      if (id) {
        ids.push_back(*id);
        continue;
      }
      const std::vector words = split_words(part_of(text, range), at_start && range.begin == 0);
      for (const std::string& word : words) model(word, ids);
    }
  }
};

Tokenizer::Tokenizer(const std::filesystem::path& tokenizer_json)
    : parts_(std::make_shared<const Parts>(read_tokenizer_file(tokenizer_json))) {}

Ids Tokenizer::encode(std::string_view text, bool add_special_tokens,
                      std::size_t max_length) const {
  const Frame frame = add_special_tokens ? parts_->frame : Frame{};
  const std::size_t framing = frame.before.size() + frame.after.size();
  if (max_length < framing) {
    throw std::runtime_error("a length of " + std::to_string(max_length) + " cannot hold the " +
                             std::to_string(framing) + " tokens that the model adds to a text");
  }
  Ids ids = parts_->encode(valid_utf8(text), {});
  ids.resize(std::min(ids.size(), max_length - framing));
  return frame.around(std::move(ids));
}

Ids Tokenizer::encode_typed(std::string_view before, std::string_view typed, std::string_view after,
                            bool add_special_tokens) const {
  std::string text = valid_utf8(before);
  const std::size_t begin = text.size();
  text += valid_utf8(typed);
  const Ids ids = parts_->encode(text + valid_utf8(after), {begin, text.size()});
  return add_special_tokens ? parts_->frame.around(ids) : ids;
}

std::string_view Tokenizer::bytes_of(std::int64_t id) const {
  return static_cast<std::size_t>(id) < size() ? parts_->bytes[id] : std::string_view();
}

std::optional<std::int64_t> Tokenizer::id_of(std::string_view token) const {
  const auto added = parts_->added_ids.find(token);
  if (added != parts_->added_ids.end()) return added->second;
  return parts_->vocabulary.find(token);
}

std::size_t Tokenizer::size() const { return parts_->bytes.size(); }

Decoder::Decoder(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {
  pending_.reserve(tokenizer_.parts_->longest + 3);  // an incomplete character has up to 3 bytes
  complete_.reserve(pending_.capacity() * replacement_character.size());
}

std::string_view Decoder::next(std::int64_t id) {
  const Tokenizer::Parts& parts = *tokenizer_.parts_;
  std::string_view bytes = tokenizer_.bytes_of(id);
  if (bytes.empty() || parts.special[id]) return {};
  if (at_start_ && parts.spelling.drops_first_space && bytes[0] == ' ') bytes.remove_prefix(1);
  at_start_ = false;
  pending_ += bytes;
  complete_.clear();
  pending_.erase(0, append_complete(complete_, pending_));
  return complete_;
}

std::string_view Decoder::finish() {
  const bool inside_character = !pending_.empty();
  pending_.clear();
  at_start_ = true;
  return inside_character ? replacement_character : "";
}

}  // namespace text
