// What the cuBLAS and hipBLAS calls share. The arithmetic is OpenBLAS's.
#pragma once

#include <complex>
#include <initializer_list>
#include <string>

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

// For names that cuBLAS's header turns into their `_v2` forms.
#define BLAS_CALL(name, parameters, ...) \
  extern "C" BlasStatus BLAS(name) parameters { return __VA_ARGS__; }

struct BlasContext {
  StreamHandle stream = nullptr;
  BLAS(PointerMode_t) pointer_mode = BLAS_CONSTANT(POINTER_MODE_HOST);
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

// `columns` runs of `rows` elements, `stride` elements apart. A vector has one row.
struct Matrix {
  const void* start;
  i64 rows, columns, stride;
  u64 element_bytes;
  const char* element_type;  // JSON.
};

template <typename T>
Matrix matrix(const T* start, i64 rows, i64 columns, i64 stride) {
  constexpr const char* kType = kPrefix<T> == 's'   ? R"(["float",4,[["",0,"f32",4,1]]])"
                                : kPrefix<T> == 'd' ? R"(["double",8,[["",0,"f64",8,1]]])"
                                : kPrefix<T> == 'c' ? R"(["complex",8,[["",0,"f32",4,2]]])"
                                                    : R"(["double complex",16,[["",0,"f64",8,2]]])";
  return {start, rows, columns, stride, sizeof(T), kType};
}
template <typename T>
Matrix vector(const T* start, i64 count, i64 step) {
  return matrix(start, 1, count, std::abs(step));
}

struct Routine {
  std::string name;
  std::vector<char> letters;
  bool has_valid_sizes;
  std::vector<Matrix> written;
  std::function<void()> compute;
};

// Checks the arguments as the real library does, and submits the routine to the handle's stream.
BlasStatus run_routine(Handle handle, Routine routine);

// In the host's pointer mode, a factor is read at the call and not when the work is done.
template <typename T>
class Factor {
 public:
  Factor(Handle handle, const T* pointer) : pointer_(pointer) {
    if (handle && pointer &&
        reinterpret_cast<BlasContext*>(handle)->pointer_mode == BLAS_CONSTANT(POINTER_MODE_HOST))
      value_ = *pointer, pointer_ = nullptr;
  }
  T operator*() const { return pointer_ ? *pointer_ : value_; }

 private:
  const T* pointer_;
  T value_{};
};
