// The `main` of a kernel that is called from Python. It compiles as CUDA and as HIP.
//
//   program                          prints each parameter's kind, size and constness
//   program FOLDER GX GY GZ BX BY BZ SHARED GUARD
//                                    launches the kernel on the files FOLDER/0, FOLDER/1, ...
//
// The arrays after the launch go to FOLDER/0.out and so on. A file that is missing is a null
// pointer, and one that is a symbolic link to an earlier file is the same buffer. Each array is
// followed by GUARD bytes that the kernel must leave alone.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <type_traits>
#include <vector>

#ifdef __HIP__
#define WORKBENCH_GPU(name) hip##name
#else
#define WORKBENCH_GPU(name) cuda##name
#endif

namespace workbench_driver {

inline void check(WORKBENCH_GPU(Error_t) status) {
  if (status != WORKBENCH_GPU(Success)) {
    std::fprintf(stderr, "%s\n", WORKBENCH_GPU(GetErrorString)(status));
    std::exit(1);
  }
}

template <class T>
void describe() {
  using Element = typename std::remove_pointer<T>::type;
  using Plain = typename std::remove_cv<Element>::type;
  using Sized = typename std::conditional<std::is_void<Plain>::value, char, Plain>::type;
  // NumPy's letters, with V for a struct and * for void.
  char kind = std::is_void<Plain>::value             ? '*'
              : std::is_same<Plain, bool>::value     ? 'b'
              : std::is_floating_point<Plain>::value ? 'f'
              : std::is_unsigned<Plain>::value       ? 'u'
              : std::is_integral<Plain>::value       ? 'i'
              : std::is_enum<Plain>::value           ? 'i'
              : std::is_pointer<Plain>::value        ? 'p'
                                                     : 'V';
  std::printf("parameter %c %zu %d %d\n", kind, sizeof(Sized), int(std::is_pointer<T>::value),
              int(std::is_const<Element>::value));
}

struct Argument {
  std::string path;
  std::vector<char> bytes;
  void* device = nullptr;

  bool load() {
    std::FILE* file = std::fopen(path.c_str(), "rb");
    if (!file) return false;
    std::fseek(file, 0, SEEK_END);
    bytes.resize(std::ftell(file));
    std::rewind(file);
    if (std::fread(bytes.data(), 1, bytes.size(), file) != bytes.size()) fail();
    std::fclose(file);
    return true;
  }

  void store() {
    std::FILE* file = std::fopen((path + ".out").c_str(), "wb");
    if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size()) fail();
    if (std::fclose(file) != 0) fail();
  }

  void fail() {
    std::perror(path.c_str());
    std::exit(1);
  }
};

inline int launch(const void* kernel, const std::vector<bool>& is_array, char** words) {
  auto number = [&](int index) { return unsigned(std::strtoul(words[index], nullptr, 10)); };
  const std::vector<char> guard(number(8), 0x5b);
  std::vector<Argument> arguments(is_array.size());
  std::vector<void*> values;
  for (size_t index = 0; index < arguments.size(); ++index) {
    Argument& argument = arguments[index];
    argument.path = std::string(words[0]) + "/" + std::to_string(index);
    char same[32] = {};
    if (readlink(argument.path.c_str(), same, sizeof same - 1) > 0) {
      argument.device = arguments[std::atoi(same)].device;
    } else if (argument.load() && is_array[index] && !argument.bytes.empty()) {
      argument.bytes.insert(argument.bytes.end(), guard.begin(), guard.end());
      check(WORKBENCH_GPU(Malloc)(&argument.device, argument.bytes.size()));
      check(WORKBENCH_GPU(Memcpy)(argument.device, argument.bytes.data(), argument.bytes.size(),
                                  WORKBENCH_GPU(MemcpyHostToDevice)));
    }
    values.push_back(is_array[index] ? static_cast<void*>(&argument.device)
                                     : argument.bytes.data());
  }
  dim3 grid(number(1), number(2), number(3)), block(number(4), number(5), number(6));
  check(WORKBENCH_GPU(LaunchKernel)(kernel, grid, block, values.data(), number(7), nullptr));
  check(WORKBENCH_GPU(DeviceSynchronize)());
  for (Argument& argument : arguments) {
    if (argument.device && !argument.bytes.empty()) {
      check(WORKBENCH_GPU(Memcpy)(argument.bytes.data(), argument.device, argument.bytes.size(),
                                  WORKBENCH_GPU(MemcpyDeviceToHost)));
      if (!std::equal(guard.rbegin(), guard.rend(), argument.bytes.rbegin())) {
        std::fprintf(stderr, "Argument %d is too small: this launch writes past its end.\n",
                     int(&argument - arguments.data()) + 1);
        return 1;
      }
      argument.bytes.resize(argument.bytes.size() - guard.size());
      argument.store();
    }
  }
  return 0;
}

template <class... Parameters>
int run(void (*kernel)(Parameters...), int argc, char** argv) {
  if (argc > 1) {
    std::vector<bool> is_array = {std::is_pointer<Parameters>::value...};
    return launch(reinterpret_cast<const void*>(kernel), is_array, argv + 1);
  }
  int described[] = {0, (describe<Parameters>(), 0)...};
  return described[0];
}

}  // namespace workbench_driver
