#include <sys/resource.h>

#include <csignal>

#include "support/dice.hpp"
#include "support/folder.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

const std::string files = ETCH_FIXTURES "/files/";

struct Net {
  ETCH_MODULE(Net, (nn::Linear<3, 2>, fc), (nn::BatchNorm<2>, norm));
};

struct Wrapped {
  ETCH_MODULE(Wrapped, (Net, module));
};

Net some_net(int seed = 1) {
  Rng rng{seed};
  return nn::init<Net>(rng);
}

std::span<const std::byte> bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

std::string safetensors(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + data;
}

}  // namespace

TEST_CASE("every type and shape comes back from every format") {
  using Tree =
      std::tuple<Tensor<float, batch, 3, length>, Scalar<double>, Tensor<std::int32_t, 0, 2>,
                 Tensor<std::int64_t, batch + 2>, Tensor<std::uint8_t, 3>, Tensor<bool, 2>>;
  const Folder folder;
  for (int seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    Rng rng{seed};
    const Sizes sizes{batch = dice.between(0, 4), length = dice.between(0, 90)};
    const Tree tree{normal<Tensor<float, batch, 3, length>>(rng, sizes),
                    dice.real(),
                    {},
                    arange<Tensor<std::int64_t, batch + 2>>(sizes) - (Index{1} << 40),
                    {0, 9, 255},
                    {true, false}};
    const auto path = folder.path / dice.pick({"a.npz", "a.safetensors", "no ending"});
    save(path, tree);
    CHECK(to_bytes(load<Tree>(path)) == to_bytes(tree));
    CHECK(to_bytes(load<Tree>(to_bytes(tree, Format::npz))) == to_bytes(tree));
    const auto& first = std::get<0>(tree);
    save(folder.path / "a.NPY", 2 * first);
    CHECK(content_of(folder.path / "a.NPY").starts_with("\x93NUMPY"));
    CHECK(distance(load<Tensor<double, batch, 3, length>>(folder.path / "a.NPY"),
                   cast<double>(2 * first)) == 0);
  }
  CHECK(load(to_bytes(nn::ReLU{}, Format::npz), std::tie()).unused.empty());
  CHECK_ERROR(to_bytes(Net{}, Format::npy), "npy holds one tensor");
}

TEST_CASE("files load as other programs write them") {
  using Block = Tensor<float, 2, 3, 4>;
  CHECK(distance(load<Block>(files + "fortran_big_endian.npy"), arange<Block>()) == 0);
  CHECK(elements(load<Tensor<float, 4>>(files + "deflated.npz", "half")) ==
        Floats{-2, 65504, 0x1p-24F, INFINITY});
  CHECK(elements(load<Tensor<std::int64_t, batch>>(files + "deflated.npz", "small")) ==
        Integers{-3, 7});
  CHECK(elements(load<Tensor<std::int64_t, batch>>(files + "two_parts.idx.gz")) ==
        Integers{7, 8, 9});
  const std::string brain =
      safetensors(R"({"w":{"dtype":"BF16","shape":[],"data_offsets":[0,2]}})", "\x20\xc0");
  CHECK(load<Scalar<float>>(bytes_of(brain)).item() == -2.5F);
}

TEST_CASE(
    "a safetensors header may have white space around it, and fields that etch does not know") {
  const std::string header =
      R"({"__metadata__":{"shape":"x"},"w":{"more":{"shape":[7],"dtype":"F64"},"shape":[2],)"
      R"("dtype":"U8","data_offsets":[0,2],"notes":[1,[-2.5,null]]}})";
  for (const std::string& space :
       {std::string(" "), std::string("\t\r\n"), std::string(5000, '\n')}) {
    const std::string file =
        safetensors(std::string(space).append(header).append(space), "\x07\xff");
    CHECK(elements(load<Tensor<float, batch>>(bytes_of(file))) == Floats{7, 255});
  }
}

TEST_CASE("a tree drops the prefix of nn.DataParallel, and a single key does not") {
  const auto file = to_bytes(Wrapped{some_net()});
  CHECK(to_bytes(load<Net>(file)) == to_bytes(some_net()));
  CHECK(to_bytes(load<Wrapped>(file)) == file);
  CHECK_ERROR((load<Tensor<float, 2>>(file, "fc.bias")), "no tensor is named \"fc.bias\"");
}

TEST_CASE("options rename keys and load a part, and the report says what was left") {
  struct Other {
    ETCH_MODULE(Other, (nn::Linear<3, 2>, head), (Scalar<float>, scale));
  } other{{}, 4};
  const auto rename = [](const std::string& key) {
    return key.starts_with("fc.") ? "head" + key.substr(2) : key == "norm.bias" ? "" : key;
  };
  const LoadReport report = load(to_bytes(some_net()), other, {.rename = rename, .partial = true});
  CHECK(distance(other.head.weight, some_net().fc.weight) == 0);
  CHECK(other.scale.item() == 4);
  CHECK(report.missing == std::vector<std::string>{"scale"});
  CHECK(report.unused.size() == 5);
  CHECK(distance(load<nn::Linear<3, 2>>(to_bytes(some_net()), {.prefix = "fc."}).bias,
                 some_net().fc.bias) == 0);
  CHECK_ERROR(load(to_bytes(some_net()), other, {.rename = [](const std::string&) { return "x"; }}),
              "both stand for");
}

TEST_CASE("num_batches_tracked may be missing or spare") {
  Net net;
  const auto without = [](const std::string& key) { return key.ends_with("tracked") ? "" : key; };
  CHECK(load(to_bytes(some_net()), net, {.rename = without}).missing.size() == 1);
  const auto moved = [](const std::string& key) {
    return key.ends_with("tracked") ? "x." + key : key;
  };
  CHECK(load(to_bytes(some_net()), net, {.rename = moved}).unused.size() == 1);
}

TEST_CASE("a load that fails gives every reason at once, and changes nothing") {
  struct Other {
    ETCH_MODULE(Other, (nn::Linear<2, 3>, fc), (nn::Linear<1, 1>, more));
  };
  Rng rng{0};
  auto other = nn::init<Other>(rng);
  const auto before = to_bytes(other);
  for (const char* words :
       {R"("fc.weight" has the wrong shape: it is [2, 3] in the file and [3, 2])", "\"fc.bias\"",
        R"(missing keys: "more.weight", "more.bias")", "no tensor for \"norm.bias\""}) {
    CHECK_ERROR(load(to_bytes(some_net()), other), words);
  }
  CHECK(to_bytes(other) == before);

  Net net = some_net(2);
  auto archive = to_bytes(some_net(), Format::npz);
  const std::string_view whole(reinterpret_cast<const char*>(archive.data()), archive.size());
  archive[whole.find("PK\x01\x02") - 1] ^= std::byte{1};  // in the last array
  CHECK_ERROR(load(archive, net), "damaged");
  CHECK(to_bytes(net) == to_bytes(some_net(2)));
}

TEST_CASE("a file that is cut anywhere is refused as truncated") {
  const auto as_bytes = [](const std::string& text) {
    return std::vector(bytes_of(text).begin(), bytes_of(text).end());
  };
  const Tensor<std::uint8_t, 3> x{7, 8, 9};
  for (const auto& file : {to_bytes(x), to_bytes(x, Format::npy), to_bytes(x, Format::npz),
                           as_bytes(content_of(files + "two_parts.idx.gz"))}) {
    for (std::size_t size = 2; size < file.size(); ++size) {
      CAPTURE(file.size(), size);
      if (file[0] == std::byte{0x1f} && size == 26)
        continue;  // one byte of a second part is not known for one
      CHECK_ERROR((load<Tensor<std::uint8_t, 3>>(std::span(file).first(size))), "truncated");
    }
  }
}

TEST_CASE("what is no such file is refused with the cause") {
  const auto entry = [](const char* dtype, const char* shape, const char* offsets) {
    return std::string(R"({"w":{"dtype":")") + dtype + R"(","shape":)" + shape +
           R"(,"data_offsets":)" + offsets + "}}";
  };
  const std::pair<std::string, const char*> faults[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"\xef\xbb\xbf\r\n<!DOCTYPE html>", "web page"},
      {"\x80\x02\x8a\x0al\xfc\x9c\x46\xf9", "save_file"},
      {"PK\x03\x04 ... archive/data.pkl", "pickle"},
      {"some words of plain text", "not a safetensors"},
      {safetensors("{]"), "JSON"},
      {safetensors(" [{}]"), "JSON"},
      {safetensors(" 1"), "JSON"},
      {safetensors(R"({"w":[[1]]})"), "no valid data_offsets"},
      {safetensors(entry("F32", "[[1]]", "[0,4]"), "1234"), "no valid shape"},
      {safetensors(entry("F32", "[1.5,1]", "[0,4]"), "1234"), "no valid shape"},
      {safetensors(entry("F32", "1", "[0,4]"), "1234"), "no valid shape"},
      {safetensors(entry("F32", "[4294967296,4294967296]", "[0,0]")), "limit"},
      {safetensors(entry("F32", "[1000000000]", "[0,4000000000]")), "truncated"},
      {safetensors(entry("F32", "[-1]", "[0,4]"), "1234"), "no valid shape"},
      {safetensors(entry("F32", "[2]", "[0,4]"), "1234"), "offsets"},
      {safetensors(entry("F8_E4M3", "[1]", "[0,1]"), "1"), "F8_E4M3"},
      {safetensors(entry("F64", "[1]", "[0,8]"), "12345678"), "float64 in the file and float32"},
      {safetensors(R"({"__metadata__":{"etch_format":"2"}})"), "later etch"}};
  for (const auto& fault : faults) {
    CAPTURE(fault.second);
    CHECK_ERROR((load<Tensor<float, batch>>(bytes_of(fault.first))), fault.second);
  }
  CHECK_ERROR(load<Net>(files + "absent"), "absent\": No such file");
  CHECK_ERROR(load<Net>(files), "directory");
  CHECK_ERROR(load<Scalar<float>>(files + "deflated.npz"), "give the key of one");
  CHECK_ERROR((load<Tensor<float, 1>>(files + "deflated.npz", "objects")), "pickle");
}

TEST_CASE("a save that fails names the file, and leaves the old one and nothing else") {
  const Folder folder;
  CHECK_ERROR(save(folder.path / "missing/a.safetensors", Net{}), "a.safetensors\": No such file");
  CHECK_ERROR(save(folder.path, Net{}), "not a regular file");
  save(folder.path / "a", some_net());

  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit small{4096, old.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::string message;
  setrlimit(RLIMIT_FSIZE, &small);
  try {
    save(folder.path / "a", Tensor<float, 5000>{});
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);
  CHECK_THAT(message, Catch::Contains("too large"));
  CHECK(to_bytes(load<Net>(folder.path / "a")) == to_bytes(some_net()));
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path), {}) == 1);
}
