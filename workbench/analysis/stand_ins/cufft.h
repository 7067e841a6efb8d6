// For a parse only. The toolchain lacks cuFFT's header, and rules need to know these types.
#ifndef _CUFFT_H_
#define _CUFFT_H_
#include <cuComplex.h>
#include <driver_types.h>
#include <library_types.h>

typedef int cufftHandle;
typedef enum cufftResult_t { CUFFT_SUCCESS } cufftResult;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;
#endif
