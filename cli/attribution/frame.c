#include "attribution/frame.h"

#include "base/names.h"
#include "record.h"

#include <string.h>

typedef struct {
    Owner owner;
    const char *patterns; /* globs, separated by spaces */
} OwnerRule;

/* In each table the first match wins. */

static const OwnerRule package_rules[] = {
    {OWNER_PYTORCH, "*-packages/torch/*"},
    {OWNER_CUPY, "*-packages/cupy/* *-packages/cupy_backends/* *-packages/cupyx/*"},
    {OWNER_JAX, "*-packages/jax/* *-packages/jaxlib/* *-packages/jax_plugins/* "
                "*-packages/jax_cuda*"},
    {OWNER_PACKAGE, "*/site-packages/* */dist-packages/* */lib/python3/* */lib/python3.* "
                    "*/lib64/python3.* */lib/python3??.zip/* <frozen*"},
    {0},
};

/* A pattern whose only slash follows its first star is for the file's own name, not its folders'.
 */
static const OwnerRule module_rules[] = {
    {OWNER_CUDA, "*/libcuda.so* */libcupti*.so* */libcudart.so* */libcudart-*.so* */libnvidia-* "
                 "*/libaudit-*.so"},
    {OWNER_PYTORCH, "*/libtorch*.so */libc10*.so"},
    {OWNER_OPENACC, "*/libacchost* */libaccdev* */libacccuda* */libcudadevice.so* */libnvhpc*"},
    {OWNER_OPENMP, "*/libgomp.so* */libgomp-* */libnvomp* */libomp.so* */libomptarget* */libiomp*"},
    {OWNER_VENDOR, "*/libcublas*.so* */libcudnn*.so* */libcufft*.so* */libcurand.so* "
                   "*/libcusolver*.so* */libcusparse*.so* */libcutensor*.so* */libcufile*.so* "
                   "*/libnccl*.so* */libnvshmem* */libnpp*.so* */libnvinfer* */libnvjpeg* "
                   "*/libnvblas* */libnvrtc* */libcudafor* */libnvf.so* */libnvc.so* */libmpi.so* "
                   "*/libmpi_*.so* */libmpich* */libopen-pal* */libopen-rte* */libmca_* */mca_*.so "
                   "*/libucp.so* */libucs.so* */libuct.so* */libuct_*.so* */libucm.so* "
                   "*/libucm_*.so* */libfabric.so* */libhwloc.so*"},
    {OWNER_PACKAGE, "*/libpython3* */bin/python */bin/python3 */bin/python3.*"},
    {OWNER_SYSTEM,
     "*/libc.so* */libc-2* */ld-linux* */libpthread.so* */libpthread-2* */libstdc++* */libc++* "
     "*/libgcc_s* */libgfortran* */libffi.so* */libffi-* */lib?san.so* /lib64/lib* /usr/lib64/lib* "
     "/lib/*-linux-gnu/lib* /usr/lib/*-linux-gnu/lib*"},
    {0},
};

static const OwnerRule file_rules[] = {
    {OWNER_THRUST, "*/include/thrust/* */include/cub/* */cccl/thrust/* */cccl/cub/*"},
    {OWNER_CUDA, "*.cudafe1.stub.c */cuda_runtime.h */cuda_runtime_api.h */include/crt/* "
                 "*/include/cccl/* */cuda/std/* */include/nvtx3/* */targets/*-linux/include/* "
                 "/usr/local/cuda*/include/*"},
    {OWNER_SYSTEM, "/usr/include/* */include/c++/* */lib/gcc/* */lib/clang/*"},
    {0},
};

/* These hold wherever the code's file is: nvcc gives some stubs the kernel's own line. */
static const OwnerRule function_rules[] = {
    {OWNER_CUDA, "__device_stub_* *::__device_stub_* __wrapper__device_stub_* "
                 "*::__wrapper__device_stub_* __nv_hdl_wrapper_t* cuda::std::* cuda::__*"},
    {OWNER_THRUST, "thrust::* cub::*"},
    {OWNER_OPENACC, "GOACC_* goacc_* __pgi_uacc_*"},
    {0},
};

/* Entry points of libraries that are linked statically and have no debug information. */
static const OwnerRule entry_point_rules[] = {
    {OWNER_CUDA, "libcudart_static_* __cudart* __cuda* cudart::* cudaMalloc* cudaMem* cudaLaunch* "
                 "cudaFree* cudaHost* cudaStream* cudaEvent* cudaDevice* cudaGraph* cudaGetDevice* "
                 "cudaGetSymbol* cudaSetDevice* cudaFunc* cudaOccupancy* cudaIpc* cudaThread* "
                 "cudaPointer* cudaCreate*Object cudaDestroy*Object cudaLibrary* cudaCtx*"},
    {OWNER_VENDOR, "cublas* cufft* curand* cusolver* cusparse* cudnn* nccl*"},
    {0},
};

/* Those are C functions. A C++ function with such a name is the user's, unless it is one of these,
 * from cuda_runtime.h. */
static const OwnerRule overload_rules[] = {
    {OWNER_CUDA, "__cuda* cudart::* cudaMalloc cudaMallocHost cudaMallocManaged cudaMallocPitch "
                 "cudaMallocAsync cudaMallocFromPoolAsync cudaHostAlloc cudaMemcpyToSymbol "
                 "cudaMemcpyToSymbolAsync cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync "
                 "cudaMemcpyBatchAsync cudaMemcpy3DBatchAsync cudaMemPrefetchAsync "
                 "cudaMemPrefetchBatchAsync cudaLaunchKernel cudaLaunchKernelEx "
                 "cudaLaunchCooperativeKernel cudaGraphInstantiate cudaGraphExecUpdate "
                 "cudaGraph*Symbol cudaEventCreate cudaFuncSetAttribute cudaGetSymbolAddress"},
    {0},
};

static const OwnerRule undebugged_function_rules[] = {
    {OWNER_SYSTEM, "std::* __gnu_cxx::* _start __libc_*"},
    {0},
};

typedef struct {
    GPatternSpec *glob;
    bool is_for_name; /* a star in a glob would otherwise run across folders */
    Owner owner;
} Pattern;

typedef struct {
    const OwnerRule *rules;
    GArray *patterns;    /* Pattern */
    GHashTable *answers; /* the same few texts come up in every process of a large job */
} Matcher;

static Matcher packages = {.rules = package_rules}, modules = {.rules = module_rules},
               files = {.rules = file_rules}, functions = {.rules = function_rules},
               entry_points = {.rules = entry_point_rules}, overloads = {.rules = overload_rules},
               undebugged_functions = {.rules = undebugged_function_rules};

static void compile(Matcher *matcher)
{
    matcher->patterns = g_array_new(FALSE, FALSE, sizeof(Pattern));
    matcher->answers = g_hash_table_new(g_str_hash, g_str_equal);
    for (const OwnerRule *rule = matcher->rules; rule->patterns != NULL; rule++) {
        g_auto(GStrv) patterns = g_strsplit(rule->patterns, " ", -1);
        for (char **pattern = patterns; *pattern != NULL; pattern++) {
            bool is_for_name = g_str_has_prefix(*pattern, "*/") && !strchr(*pattern + 2, '/');
            Pattern compiled = {g_pattern_spec_new(*pattern), is_for_name, rule->owner};
            g_array_append_val(matcher->patterns, compiled);
        }
    }
}

static Owner match(Matcher *matcher, const char *text)
{
    if (text == NULL)
        return OWNER_USER;
    if (matcher->patterns == NULL)
        compile(matcher);
    void *answer;
    if (g_hash_table_lookup_extended(matcher->answers, text, NULL, &answer))
        return (Owner)GPOINTER_TO_UINT(answer);
    Owner owner = OWNER_USER;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const char *last_slash = strrchr(valid, '/');
    for (guint i = 0; i < matcher->patterns->len && owner == OWNER_USER; i++) {
        const Pattern *pattern = &g_array_index(matcher->patterns, Pattern, i);
        const char *subject = pattern->is_for_name && last_slash != NULL ? last_slash : valid;
        if (g_pattern_spec_match(pattern->glob, strlen(subject), subject, NULL))
            owner = pattern->owner;
    }
    g_hash_table_insert(matcher->answers, g_strdup(text), GUINT_TO_POINTER(owner));
    return owner;
}

static bool has_prefix(const char *text, const char *prefix)
{
    return text != NULL && g_str_has_prefix(text, prefix);
}

static Owner entry_point_owner(const Frame *frame)
{
    if (frame->signature == NULL || frame->function == NULL)
        return match(&entry_points, frame->function);
    g_autofree char *bare = g_strndup(frame->function, strcspn(frame->function, "<"));
    return match(&overloads, bare);
}

Owner frame_owner(const Frame *frame)
{
    if (frame->module == NULL)
        return match(&packages, frame->file);
    Owner owner = match(&modules, frame->module);
    /* GCC has one library for both kinds of directive. */
    if (owner == OWNER_OPENMP &&
        (has_prefix(frame->function, "GOACC_") || has_prefix(frame->function, "acc_")))
        return OWNER_OPENACC;
    if (owner == OWNER_USER)
        owner = match(&packages, frame->module);
    if (owner == OWNER_USER)
        owner = match(&functions, frame->function);
    if (owner != OWNER_USER)
        return owner;
    if (frame->file != NULL)
        return match(&files, frame->file);
    owner = entry_point_owner(frame);
    return owner != OWNER_USER ? owner : match(&undebugged_functions, frame->function);
}

static bool is_undebugged_code(const Frame *frame)
{
    return frame->module != NULL && frame->file == NULL;
}

/* Whatever an entry point calls within its own file is that library's too. */
static void mark_library_insides(const GPtrArray *frames)
{
    const Frame *entry = NULL;
    for (guint depth = frames->len; depth-- > 0;) {
        Frame *frame = frames->pdata[depth];
        if (!is_undebugged_code(frame))
            entry = NULL;
        else if (entry_point_owner(frame) != OWNER_USER)
            entry = frame;
        else if (entry != NULL && frame->owner == OWNER_USER &&
                 strcmp(frame->module, entry->module) == 0)
            frame->owner = entry->owner;
    }
}

static void mark_stripped_entry_point(const GPtrArray *frames)
{
    for (guint depth = 0; depth < frames->len; depth++) {
        Frame *frame = frames->pdata[depth];
        if (match(&modules, frame->module) == OWNER_CUDA && !strstr(frame->module, "/libcudart"))
            continue;
        if (frame->owner == OWNER_USER && is_undebugged_code(frame) && frame->function == NULL)
            frame->owner = OWNER_CUDA;
        return;
    }
}

static bool bears_kernel_name(const Frame *frame, const char *kernel_signature)
{
    if (frame->module == NULL || frame->function == NULL)
        return false;
    if (frame->signature != NULL)
        return strcmp(frame->signature, kernel_signature) == 0;
    g_autofree char *kernel = name_without_scope(kernel_signature);
    g_autofree char *function = name_without_scope(frame->function);
    return strcmp(kernel, function) == 0;
}

void frames_mark_linked_code(const GPtrArray *frames, uint32_t stack_flags)
{
    mark_library_insides(frames);
    if (stack_flags & STACK_VIA_RUNTIME)
        mark_stripped_entry_point(frames);
}

void frames_mark_kernel_wrapper(const GPtrArray *frames, const char *kernel_signature)
{
    /* Only the frame next to CUDA's: a host function further out may share the kernel's name. */
    for (guint depth = 0; depth < frames->len; depth++) {
        Frame *frame = frames->pdata[depth];
        if (bears_kernel_name(frame, kernel_signature)) {
            if (frame->owner == OWNER_USER || frame->owner == OWNER_WRAPPER)
                frame->owner = OWNER_CUDA;
            return;
        }
        if (frame->owner != OWNER_CUDA)
            return;
    }
}

static unsigned telling(const Frame *frame)
{
    static const unsigned of_owner[] = {[OWNER_USER] = 6,
                                        [OWNER_WRAPPER] = 5,
                                        [OWNER_SYSTEM] = 2,
                                        [OWNER_CUDA] = 1,
                                        [OWNER_PACKAGE] = 0};
    if (of_owner[frame->owner] != 0)
        return of_owner[frame->owner];
    return frame->module == NULL ? 4 : 3;
}

guint frames_site_depth(const GPtrArray *frames)
{
    guint best = 0;
    for (guint depth = 1; depth < frames->len; depth++) {
        if (telling(frames->pdata[depth]) > telling(frames->pdata[best]))
            best = depth;
    }
    return best;
}
