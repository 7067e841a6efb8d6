// BLAS handles and transfers, and how a routine is checked and run.
#include "blas.h"

#include <dlfcn.h>

#include <algorithm>

#include "../host/observer.h"
#include "../host/trace.h"

namespace {

constexpr BlasStatus kDone = BLAS_CONSTANT(STATUS_SUCCESS),
                     kBadValue = BLAS_CONSTANT(STATUS_INVALID_VALUE),
                     kNoHandle = BLAS_CONSTANT(STATUS_NOT_INITIALIZED);

template <typename Use>
BlasStatus with_context(Handle handle, Use use) {
  if (!handle) return kNoHandle;
  use(*reinterpret_cast<BlasContext*>(handle));
  return kDone;
}

// Reports a result that a GPU could not write. False if it would damage other memory here too.
bool check_result(const std::string& name, const Matrix& matrix) {
  if (matrix.rows <= 0 || matrix.columns <= 0) return true;
  u64 bytes = ((matrix.columns - 1) * matrix.stride + matrix.rows) * matrix.element_bytes;
  Severity severity = config().checks ? Severity::Error : Severity::Warning;
  Allocation* allocation = find_allocation(matrix.start);
  // A single number, such as a dot product, may go to the host.
  if (!allocation && bytes > matrix.element_bytes && is_host_memory(matrix.start))
    report("host-pointer", severity, nullptr,
           name + " is to write its result to ordinary host memory, which a GPU cannot reach");
  if (!allocation || allocation->holds(matrix.start, bytes)) return true;
  report(
      "out-of-bounds", Severity::Error, nullptr,
      format("%s writes %lu bytes at offset %ld of an allocation that has %lu", name.c_str(), bytes,
             static_cast<const char*>(matrix.start) - allocation->start, allocation->size));
  return false;
}

void mark(const Matrix& matrix, u16 writer) {
  auto* start = static_cast<const char*>(matrix.start);
  Allocation* allocation = find_allocation(start);
  if (!allocation) return;
  allocation->tags.try_emplace(start - allocation->start, "result", matrix.element_type);
  for (i64 column = 0; column < matrix.columns; column++)
    mark_written(start + column * matrix.stride * matrix.element_bytes,
                 matrix.rows * matrix.element_bytes, writer);
  notify(&Observer::on_written_by_device, *allocation);
}

BlasStatus transfer(int rows, int columns, int size, const void* from, int from_stride, void* to,
                    int to_stride, Direction direction) {
  if (rows < 0 || columns < 0 || size <= 0 || from_stride <= 0 || to_stride <= 0) return kBadValue;
  Copy copy{{to, u64(to_stride) * size},
            {from, u64(from_stride) * size},
            {u64(rows) * size, u64(columns)},
            direction};
  if (from_stride == rows && to_stride == rows) copy.extent = {copy.extent.width * columns};
  return api_call([&] { return copy_now(copy); }) ? BLAS_CONSTANT(STATUS_MAPPING_ERROR) : kDone;
}

}  // namespace

char letter(Operation o) {
  return o == BLAS_CONSTANT(OP_N)   ? 'N'
         : o == BLAS_CONSTANT(OP_T) ? 'T'
         : o == BLAS_CONSTANT(OP_C) ? 'C'
                                    : 0;
}
char letter(FillMode m) {
  return m == BLAS_CONSTANT(FILL_MODE_LOWER) ? 'L' : m == BLAS_CONSTANT(FILL_MODE_UPPER) ? 'U' : 0;
}
char letter(SideMode s) {
  return s == BLAS_CONSTANT(SIDE_LEFT) ? 'L' : s == BLAS_CONSTANT(SIDE_RIGHT) ? 'R' : 0;
}
char letter(DiagType d) {
  return d == BLAS_CONSTANT(DIAG_UNIT) ? 'U' : d == BLAS_CONSTANT(DIAG_NON_UNIT) ? 'N' : 0;
}

void* openblas_symbol(const std::string& name) {
  static void* library = dlopen("libopenblas.so.0", RTLD_NOW);
  void* symbol = library ? dlsym(library, name.c_str()) : nullptr;
  if (!symbol) unsupported("BLAS calls without OpenBLAS; run `workbench setup`");
  return symbol;
}

BlasStatus run_routine(Handle handle, Routine routine) {
  if (!handle) return kNoHandle;
  bool has_bad_enum = std::ranges::count(routine.letters, 0);
  if (has_bad_enum || !routine.has_valid_sizes) {
    report("failed-call", Severity::Warning, nullptr,
           routine.name + (has_bad_enum ? " fails: an option is none of its enumerators, whose "
                                          "numbers differ between cuBLAS and hipBLAS"
                                        : " fails: a size or a leading dimension is invalid"));
    return has_bad_enum ? BY_VENDOR(kBadValue, HIPBLAS_STATUS_INVALID_ENUM) : kBadValue;
  }
  Status status = api_call([&] {
    for (const Matrix& matrix : routine.written)
      if (!check_result(routine.name, matrix)) return kInvalidValue;
    return submit(reinterpret_cast<BlasContext*>(handle)->stream, [routine = std::move(routine)] {
      DeviceAtWork guard;
      routine.compute();
      u16 writer = note_library_call("BLAS " + routine.name);
      for (const Matrix& matrix : routine.written) mark(matrix, writer);
    });
  });
  return status ? BLAS_CONSTANT(STATUS_EXECUTION_FAILED) : kDone;
}

BLAS_CALL(Create, (Handle * result), give(result, new BlasContext) ? kBadValue : kDone)
BLAS_CALL(Destroy, (Handle handle),
          with_context(handle, [](BlasContext& context) { delete &context; }))
BLAS_CALL(SetStream, (Handle handle, StreamHandle stream),
          with_context(handle, [&](BlasContext& context) { context.stream = stream; }))
BLAS_CALL(GetStream, (Handle handle, StreamHandle* result),
          with_context(handle, [&](BlasContext& context) { *result = context.stream; }))
BLAS_CALL(SetPointerMode, (Handle handle, BLAS(PointerMode_t) mode),
          with_context(handle, [&](BlasContext& context) { context.pointer_mode = mode; }))
BLAS_CALL(GetPointerMode, (Handle handle, BLAS(PointerMode_t) * result),
          with_context(handle, [&](BlasContext& context) { *result = context.pointer_mode; }))
// It allows less precision, and does not demand it.
BLAS_CALL(SetMathMode, (Handle handle, BLAS(Math_t)), handle ? kDone : kNoHandle)

BLAS_CALL(SetVector, (int n, int size, const void* x, int x_step, void* y, int y_step),
          transfer(1, n, size, x, x_step, y, y_step, kHostToDevice))
BLAS_CALL(GetVector, (int n, int size, const void* x, int x_step, void* y, int y_step),
          transfer(1, n, size, x, x_step, y, y_step, kDeviceToHost))
BLAS_CALL(SetMatrix, (int m, int n, int size, const void* a, int lda, void* b, int ldb),
          transfer(m, n, size, a, lda, b, ldb, kHostToDevice))
BLAS_CALL(GetMatrix, (int m, int n, int size, const void* a, int lda, void* b, int ldb),
          transfer(m, n, size, a, lda, b, ldb, kDeviceToHost))
