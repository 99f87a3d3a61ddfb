#include "text/config.hpp"

#include <catch2/catch.hpp>

#include "text/model_folder.hpp"

using Catch::Contains;
using text::Config;

TEST_CASE("a configuration gives its values by dotted keys") {
  test::ModelFolder folder;
  const Config config(folder.write("config.json",
                                   "\xEF\xBB\xBF"
                                   R"(
    {"layers": 30, "tied": true, "kind": "llama", "rope": {"factor": 2.5}, "bias": null,
     "ends": [1, 2], "a.b": 7})"));
  CHECK(config.size("layers") == 30);
  CHECK(config.number("layers") == 30);
  CHECK(config.number("rope.factor", 1) == 2.5);
  CHECK(config.flag("tied", false));
  CHECK(config.string("kind") == "llama");
  CHECK(config.size("a.b") == 7);
  CHECK(config.list("ends").at(1).size("") == 2);
  CHECK(config.list("layers").at(0).size("") == 30);

  for (const char* absent : {"bias", "bias.size", "heads", "rope.kind", "layers.count"}) {
    CAPTURE(absent);
    CHECK_FALSE(config.has(absent));
    CHECK(config.size(absent, 9) == 9);
    CHECK(config.string(absent, "none") == "none");
    CHECK(config.list(absent).empty());
  }
}

TEST_CASE("an error about a value names the file, the key and what came") {
  test::ModelFolder folder;
  const Config config(folder.write("config.json", R"({"rope": {"size": -3}, "ends": [1, 2.5]})"));
  CHECK_THROWS_WITH(config.size("heads"), Contains(R"(config.json": "heads" is missing)"));
  CHECK_THROWS_WITH(config.at("rope").size("size", 1),
                    Contains(R"("rope.size" should be a whole number from 0 up, but is -3)"));
  CHECK_THROWS_WITH(config.list("ends").at(1).size(""), Contains("ends[1]") && Contains("2.5"));
  CHECK_THROWS_WITH(config.flag("rope", true), Contains("true or false, but is an object"));
}

TEST_CASE("an error about a file names it and the cause") {
  test::ModelFolder folder;
  CHECK_THROWS_WITH(Config(folder.path / "gone.json"), Contains(R"(gone.json": No such file)"));
  CHECK_THROWS_WITH(Config(folder.path), Contains("a folder"));

  const auto read = [&](const std::string& content) { Config(folder.write("c.json", content)); };
  CHECK_THROWS_WITH(read(""), Contains(R"(c.json": damaged JSON)"));
  CHECK_THROWS_WITH(read("{\n\"a\": 1,"), Contains("damaged JSON") && Contains("line 2"));
  CHECK_THROWS_WITH(read(std::string(1000, '[')), Contains("nested too deeply"));
  CHECK_THROWS_WITH(read("[1]"), Contains("expected a JSON object"));
  CHECK_THROWS_WITH(read("version https://git-lfs.github.com/spec/v1\n"), Contains("Git LFS"));
}
