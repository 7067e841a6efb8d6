// For a parse only. The toolchain lacks cuSPARSE's header, and rules need to know these types.
#ifndef CUSPARSE_H_
#define CUSPARSE_H_
#define CUSPARSEAPI
#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>

typedef struct cusparseContext* cusparseHandle_t;
typedef struct cusparseMatDescr* cusparseMatDescr_t;
typedef enum { CUSPARSE_STATUS_SUCCESS } cusparseStatus_t;
#endif
