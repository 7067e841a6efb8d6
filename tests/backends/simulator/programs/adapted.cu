// Calls that ROCm refuses, or answers differently, unless the conversion adapts them.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <cstdio>

__global__ void fetch(cudaTextureObject_t texture, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(texture, int(threadIdx.x) - 1);
}

void textures() {
  float* data;
  cudaMallocManaged(&data, 8 * sizeof(float));
  data[0] = 3, data[1] = 4;
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {data, cudaCreateChannelDesc<float>(), 2 * sizeof(float)};
  cudaTextureDesc sampling{};
  sampling.maxAnisotropy = 1;
  cudaTextureObject_t texture;
  printf("texture %d:", int(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr)));
  fetch<<<1, 4>>>(texture, data + 4);
  cudaDeviceSynchronize();
  cudaArray_t unused = nullptr;
  printf(" %g %g %g %g, %d\n", data[4], data[5], data[6], data[7], int(cudaFreeArray(unused)));
}

struct Product {
  signed char a[32], b[32];
  float c[8];
  const void *as[2] = {a, a + 16}, *bs[2] = {b, b + 16};
  void* cs[2] = {c, c + 4};
};

void integer_products(cublasHandle_t handle) {
  Product* p;
  cudaMallocManaged(&p, sizeof *p);
  new (p) Product;
  const float half = 0.5f, two = 2;
  const cublasOperation_t t = CUBLAS_OP_T, n = CUBLAS_OP_N;
  auto show = [&](int status) {
    cudaDeviceSynchronize();
    printf("integers %d:", status);
    for (float& value : p->c) printf(" %g", value), value = 1;
    printf("\n");
  };
  for (int i = 0; i < 32; i++) p->a[i] = i - 9, p->b[i] = i % 3, p->c[i / 4] = 1;
  show(cublasGemmEx(handle, t, n, 2, 2, 4, &half, p->a, CUDA_R_8I, 4, p->b, CUDA_R_8I, 4, &two,
                    p->c, CUDA_R_32F, 4, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  show(cublasGemmStridedBatchedEx(handle, t, n, 2, 2, 4, &half, p->a, CUDA_R_8I, 4, 16, p->b,
                                  CUDA_R_8I, 4, 16, &two, p->c, CUDA_R_32F, 2, 4, 2, CUDA_R_32F,
                                  CUBLAS_GEMM_DEFAULT));
  show(cublasGemmBatchedEx(handle, t, n, 2, 2, 4, &half, p->as, CUDA_R_8I, 4, p->bs, CUDA_R_8I, 4,
                           &two, p->cs, CUDA_R_32F, 2, 2, CUBLAS_COMPUTE_32F_FAST_TF32,
                           CUBLAS_GEMM_DEFAULT));
}

int main() {
  textures();
  cublasHandle_t handle;
  cublasCreate(&handle);
  integer_products(handle);
  int runtime, driver, blas;
  cudaRuntimeGetVersion(&runtime);
  cudaDriverGetVersion(&driver);
  cublasGetVersion(handle, &blas);
  printf("versions %d.%d %d %d\n", runtime / 1000, runtime % 100 / 10, driver == CUDART_VERSION,
         blas / 100);
}
