/* jitgemm: matrix products on NVIDIA GPUs, compiled and tuned at run time.
 *
 * C99 or C++. Needs no CUDA header; link with -ljitgemm. Loading the library touches neither CUDA
 * nor the disk. It never exits, aborts or prints. */
#ifndef JITGEMM_H
#define JITGEMM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What cudaStream_t and CUstream point to. */
struct CUstream_st;

/* Later releases may add values: treat anything but JIT_OK as a failure. */
typedef enum {
    JIT_OK = 0,
    JIT_ERROR_INVALID = 1,     /* an argument or an environment variable is wrong */
    JIT_ERROR_UNSUPPORTED = 2, /* legal, but beyond this GPU or this release */
    JIT_ERROR_NO_DEVICE = 3,   /* no usable driver or GPU */
    JIT_ERROR_NO_COMPILER = 4, /* a kernel must be compiled and NVRTC cannot be loaded */
    JIT_ERROR_COMPILE = 5,     /* NVRTC refused a kernel */
    JIT_ERROR_DRIVER = 6,      /* a CUDA call failed */
    JIT_ERROR_NO_MEMORY = 7,   /* on the host or on the device */
    JIT_ERROR_NOT_CACHED = 8   /* JITGEMM_TUNE forbids compiling, and no cached kernel fits */
} jit_status;

/* The values are CBLAS's. */
typedef enum { JIT_ROW_MAJOR = 101, JIT_COL_MAJOR = 102 } jit_layout;
typedef enum { JIT_NO_TRANS = 111, JIT_TRANS = 112, JIT_CONJ_TRANS = 113 } jit_transpose;

/* The type of A, B and C. Sums are fp32 (fp64 for JIT_F64), and so are alpha and beta once
 * converted. JIT_TF32 is fp32 storage whose products may be rounded to tf32. */
typedef enum { JIT_F32 = 1, JIT_TF32 = 2, JIT_F16 = 3, JIT_BF16 = 4, JIT_F64 = 5 } jit_dtype;

/* Queues C = alpha * op(A) * op(B) + beta * C on the stream. op(A) is m x k, op(B) is k x n, and
 * a, b and c are device pointers, each aligned to its element.
 *
 * The reference BLAS rules hold: beta == 0 never reads C; alpha == 0 or k == 0 never reads A or B;
 * m == 0 or n == 0 succeeds. Only the m x n elements of C are written, and none of them may be an
 * element of A or B.
 *
 * The call runs in the stream's context; for a default stream that is the thread's, and a thread
 * with none gets device 0's primary context. Any thread may call, also during a graph capture.
 *
 * The first call of a shape in a context may block: it can tune, compile or load a module, and a
 * load waits for every kernel that is running in the context. Do not make it while a kernel waits
 * for this thread, as a collective may. A shape is m, n and k, the type, the layout and transposes,
 * whether beta is 0, and each matrix's alignment class: the largest of 2, 4, 8, 16 and 128 bytes
 * that divides both its address and its pitch. alpha == 0 counts as k == 0.
 *
 * Later calls only launch, except that one may allocate a workspace on a new stream or in a
 * capture. Instances and clones of one captured graph share its workspace, so they must not run at
 * the same time. */
jit_status jit_gemm(jit_layout layout, jit_transpose trans_a, jit_transpose trans_b, int64_t m,
                    int64_t n, int64_t k, double alpha, const void *a, int64_t lda, const void *b,
                    int64_t ldb, double beta, void *c, int64_t ldc, jit_dtype dtype,
                    struct CUstream_st *stream);

/* This thread's last failure in a sentence, or "" if it had none. The text is the library's and
 * lasts until this thread's next failure: a call that succeeds leaves it alone. */
const char *jit_last_error(void);

/* Frees what the library holds in the thread's current context (kernels, workspaces) and on the
 * host (cubins, tuning records). Calling it is optional, and later calls start again from the
 * cache on disk. It blocks until the context is idle. No other thread may be inside the library,
 * and graphs that captured its calls in this context must not be launched afterwards. */
jit_status jit_release(void);

#ifdef __cplusplus
}
#endif

#endif
