/* spv-translate: between LLVM IR of any version and SPIR-V, on memory buffers.
 *
 * Any function may be called from many threads at once. None prints, exits or keeps a pointer
 * that it was given. A call needs up to 512 KiB of stack. */

#ifndef SPVT_H
#define SPVT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum spvt_status {
  SPVT_OK = 0,
  SPVT_MALFORMED = 1,   /* The input is wrong. */
  SPVT_UNSUPPORTED = 2, /* The input is right, but cannot be translated. */
  SPVT_FORBIDDEN = 3,   /* The output would need what the options rule out. */
  SPVT_LIMIT = 4,       /* The input is past a stated limit. */
  SPVT_WRONG_CALL = 5,  /* The options, the format or a pointer is wrong. */
  SPVT_INTERNAL = 6     /* A fault of the library. Please report it. */
} spvt_status;

/* The output or the error of one call. It never changes, and lives until it is freed. */
typedef struct spvt_result spvt_result;

/* In each of these three, `options` is RON text such as
 *
 *   (max_version: "1.2", extensions: "-all,+SPV_INTEL_subgroups", llvm_version: 17)
 *
 * or NULL for the defaults. The result is never NULL. */

/* IR, as text or bitcode, to SPIR-V. `format` is "spv", which NULL stands for, or "spvasm". */
spvt_result *spvt_to_spirv(const void *input, size_t size, const char *options, const char *format);

/* SPIR-V, as a binary or assembly, to IR. `format` is "ll", which NULL stands for, or "bc". */
spvt_result *spvt_from_spirv(const void *input, size_t size, const char *options, const char *format);

/* Either language there and back, with both results as text that suits snapshots. */
spvt_result *spvt_round_trip(const void *input, size_t size, const char *options);

spvt_status spvt_result_status(const spvt_result *result);

/* The output, or NULL after an error. It is aligned for uint32_t, and a zero byte follows it. */
const void *spvt_result_data(const spvt_result *result);

/* The size of the output in bytes, without that zero. */
size_t spvt_result_size(const spvt_result *result);

/* Where, what, and what to do, in UTF-8; NULL if there was no error. */
const char *spvt_result_error(const spvt_result *result);

/* One warning on each line; empty if there were none. */
const char *spvt_result_warnings(const spvt_result *result);

/* Frees a result and all that was read from it. NULL is ignored. */
void spvt_result_free(spvt_result *result);

/* Such as "0.1.0". */
const char *spvt_version(void);

#ifdef __cplusplus
}
#endif

#endif
