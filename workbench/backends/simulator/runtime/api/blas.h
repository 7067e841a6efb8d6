// What the cuBLAS and hipBLAS calls share. The arithmetic is OpenBLAS's.
#pragma once

#include <complex>
#include <initializer_list>
#include <string>

#include "../host/library_calls.h"
#include "vendor.h"

#ifdef __HIP_PLATFORM_AMD__
#include <hipblas/hipblas.h>
#define BLAS(name) hipblas##name
#define BLAS_CONSTANT(name) HIPBLAS_##name
#else
#include <cublas_v2.h>
#define BLAS(name) cublas##name
#define BLAS_CONSTANT(name) CUBLAS_##name
#endif

using BlasStatus = BLAS(Status_t);
using Handle = BLAS(Handle_t);
using Operation = BLAS(Operation_t);
using FillMode = BLAS(FillMode_t);
using SideMode = BLAS(SideMode_t);
using DiagType = BLAS(DiagType_t);
using Complex = BY_VENDOR(cuComplex, hipComplex);
using DoubleComplex = BY_VENDOR(cuDoubleComplex, hipDoubleComplex);

#define CONST_IN_CUDA BY_VENDOR(const, )

// For names that cuBLAS's header turns into their `_v2` forms.
#define BLAS_CALL(name, parameters, ...)                           \
  extern "C" BlasStatus BLAS(name) parameters {                    \
    return blas_call([&]() -> BlasStatus { return __VA_ARGS__; }); \
  }

constexpr BlasStatus kDone = BLAS_CONSTANT(STATUS_SUCCESS),
                     kBadValue = BLAS_CONSTANT(STATUS_INVALID_VALUE),
                     kBadEnum = BY_VENDOR(kBadValue, HIPBLAS_STATUS_INVALID_ENUM),
                     kNoHandle = BLAS_CONSTANT(STATUS_NOT_INITIALIZED),
                     kUnsupported = BLAS_CONSTANT(STATUS_NOT_SUPPORTED);

// As api_call.
BlasStatus blas_call(const std::function<BlasStatus()>& body);
// Reports why the real library gives `status` for the call `name`, and returns it.
BlasStatus refuse(BlasStatus status, const std::string& name, const std::string& reason);

struct BlasContext {
  static constexpr const char* kKind = "BLAS handle";

  StreamHandle stream = nullptr;
  BLAS(PointerMode_t) pointer_mode = BLAS_CONSTANT(POINTER_MODE_HOST);
  BLAS(Math_t) math_mode = BLAS_CONSTANT(DEFAULT_MATH);
  BLAS(AtomicsMode_t) atomics_mode = BLAS_CONSTANT(ATOMICS_NOT_ALLOWED);
};

// The letter that BLAS has for an enumerator, or 0 for a number that is none.
char letter(Operation operation);
char letter(FillMode mode);
char letter(SideMode side);
char letter(DiagType diagonal);

template <typename T>
constexpr char kPrefix = std::is_same_v<T, float>     ? 's'
                         : std::is_same_v<T, double>  ? 'd'
                         : std::is_same_v<T, Complex> ? 'c'
                                                      : 'z';

template <typename T>
std::string named(const char* routine) {
  return kPrefix<T> + std::string(routine);
}

void* openblas_symbol(const std::string& name);

// Calls a routine by Fortran's convention: everything by address.
template <typename Result = void, typename... Arguments>
Result fortran(const std::string& name, Arguments... arguments) {
  auto by_address = [](auto& argument) -> const void* {
    if constexpr (std::is_pointer_v<std::remove_reference_t<decltype(argument)>>)
      return argument;
    else
      return &argument;
  };
  auto* routine =
      reinterpret_cast<Result (*)(decltype(by_address(arguments))...)>(openblas_symbol(name + "_"));
  return routine(by_address(arguments)...);
}

template <typename T>
Operand matrix(const char* name, const T* start, i64 rows, i64 columns, i64 stride) {
  constexpr const char* kType = std::is_same_v<T, int> ? R"(["int",4,[["",0,"int",4,1]]])"
                                : kPrefix<T> == 's'    ? R"(["float",4,[["",0,"f32",4,1]]])"
                                : kPrefix<T> == 'd'    ? R"(["double",8,[["",0,"f64",8,1]]])"
                                : kPrefix<T> == 'c' ? R"(["complex",8,[["",0,"f32",4,2]]])"
                                                    : R"(["double complex",16,[["",0,"f64",8,2]]])";
  return {name, start, rows, columns, stride, sizeof(T), kType};
}
// One that has this shape once the operation `op` is applied.
template <typename T>
Operand matrix(const char* name, const T* start, char op, i64 rows, i64 columns, i64 stride) {
  return op == 'N' ? matrix(name, start, rows, columns, stride)
                   : matrix(name, start, columns, rows, stride);
}
template <typename T>
Operand vector(const char* name, const T* start, i64 count, i64 step) {
  return matrix(name, start, 1, step ? count : std::min<i64>(count, 1), std::abs(step));
}

struct Routine {
  std::string name;
  std::vector<char> letters;
  bool has_valid_sizes;
  std::vector<Operand> operands;
  std::function<void()> compute;
};

// Checks the arguments as the real library does, and submits the routine to the handle's stream.
BlasStatus run_routine(Handle handle, Routine routine);

// Whether factors and single results are in the host's memory.
bool has_host_pointers(Handle handle);

template <typename T>
struct Factor : Scalar {
  Factor(Handle handle, const T* pointer) : Scalar(pointer, sizeof(T), has_host_pointers(handle)) {}
  T operator*() const { return *static_cast<const T*>(value()); }
};
