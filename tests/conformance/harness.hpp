// What the generated programs share. They read raw arrays from a folder, and save their results
// there as safetensors.
#pragma once

#include <cstdio>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "../support/executor.hpp"

namespace conformance {

using Names = std::vector<std::string>;

inline std::vector<char> bytes_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

struct Files {
  std::string folder;

  template <class X>
  [[nodiscard]] X read(const std::string& key) const {
    X tensor;
    const auto values = tensor.mutable_values();
    const std::string path = folder + "/" + key + ".raw";
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                               std::fclose);
    if (!file ||
        std::fread(values.data(), 1, values.size_bytes(), file.get()) != values.size_bytes()) {
      throw std::runtime_error("cannot read " + path);
    }
    return tensor;
  }

  template <class Tuple>
  [[nodiscard]] Tuple read_all(const std::string& kind, const Names& names) const {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return Tuple{read<std::tuple_element_t<K, Tuple>>(kind + "." + names[K])...};
    }(std::make_index_sequence<std::tuple_size_v<Tuple>>{});
  }

  template <class X>
  void write(const std::string& key, const X& x) const {
    etch::save(folder + "/" + key + ".safetensors", x);
  }

  template <class... Xs>
  void write_all(const std::string& kind, const Names& names, const std::tuple<Xs...>& all) const {
    auto name = names.begin();
    std::apply([&](const Xs&... x) { (write(kind + "." + *name++, x), ...); }, all);
  }
};

/// The op's value comes from a plain statement, and again from `jit` with the derivatives.
template <int Order, class Op, class X, class C>
void run(Op op, const Files& files, const X& x, const C& constants, const Names& names) {
  using namespace etch;
  const auto out = eval(op(x, constants), TestExecutor{});
  files.write("out", out);
  using Y = std::remove_const_t<decltype(out)>;

  if constexpr (Order == 0) {
    files.write("out.jit", jit(op, TestExecutor{})(x, constants));
  } else {
    const auto cotangent = files.read<Y>("cotangent");
    const auto tangent = files.read_all<X>("tangent", names);
    const auto derivatives = [](const X& x, const C& constants, const Y& c, const X& t) {
      // With captures, the transforms do not also compile themselves for use outside jit.
      const auto f = [&](const X& at) { return Op{}(at, constants); };
      const auto energy = [&](const X& at) {
        const Y y = f(at);
        return sum(c * y * y) / 2;
      };
      X curvature;
      if constexpr (Order == 2) curvature = jvp(grad(energy), x, t).second;
      return std::tuple{vjp(f, x, c), jvp(f, x, t).second, curvature};
    };
    const auto [pulled, pushed, curvature] =
        jit(derivatives, TestExecutor{})(x, constants, cotangent, tangent);
    files.write("out.jit", pulled.first);
    files.write_all("vjp", names, pulled.second);
    files.write("jvp", pushed);
    files.write_all("hvp", names, curvature);
  }
}

struct Entry {
  int number;
  void (*run)(const Files&);
};

/// The status with which a program reports an `etch::Error`.
inline constexpr int library_error = 3;

/// The arguments are the program, a case's number and its folder.
inline int main(const Names& arguments, const std::vector<Entry>& entries) {
  try {
    for (const Entry& entry : entries) {
      if (entry.number == std::stoi(arguments.at(1))) entry.run({arguments.at(2)});
    }
    return 0;
  } catch (const etch::Error& error) {
    std::puts(error.what());
    return library_error;
  }
}

}  // namespace conformance
