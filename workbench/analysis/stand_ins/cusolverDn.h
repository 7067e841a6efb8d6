// For a parse only. The toolchain lacks cuSOLVER's headers, and rules need to know these types.
#ifndef CUSOLVERDN_H_
#define CUSOLVERDN_H_
#define CUSOLVER_COMMON_H_
#include <cublas_v2.h>

typedef struct cusolverDnContext* cusolverDnHandle_t;
typedef struct cusolverSpContext* cusolverSpHandle_t;
typedef enum { CUSOLVER_STATUS_SUCCESS } cusolverStatus_t;
typedef enum { CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_VECTOR } cusolverEigMode_t;
typedef enum {
  CUSOLVER_EIG_TYPE_1 = 1,
  CUSOLVER_EIG_TYPE_2,
  CUSOLVER_EIG_TYPE_3
} cusolverEigType_t;
#endif
