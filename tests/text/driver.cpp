// Lets compare.py question the library. Each line of input is a JSON request about a model's
// folder, and each line of output is the reply.
#include <iostream>
#include <nlohmann/json.hpp>

#include "text/chat_format.hpp"
#include "text/tokenizer.hpp"

namespace {

using Json = nlohmann::json;

Json reply(const Json& request, const std::filesystem::path& folder,
           const text::Tokenizer& tokenizer) {
  if (request.contains("messages")) {
    const text::ChatFormat chat(folder, tokenizer);
    Json turns = Json::array();
    for (const std::string message : request["messages"]) {
      turns.push_back(turns.empty() ? chat.first_turn(message) : chat.next_turn(message));
    }
    return turns;
  }
  const std::vector ids =
      tokenizer.encode(request.at("text").get<std::string>(), request.value("special", true),
                       request.value("max_length", SIZE_MAX));
  text::Decoder decoder(tokenizer);
  std::string decoded;
  for (const std::int64_t id : ids) decoded += decoder.next(id);
  return {{"ids", ids}, {"decoded", decoded.append(decoder.finish())}};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::filesystem::path folder = argc > 1 ? argv[1] : ".";
  const text::Tokenizer tokenizer(folder / "tokenizer.json");
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << reply(Json::parse(line), folder, tokenizer) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
