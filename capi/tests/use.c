/* Uses each function of the C API. The reference tests run it under valgrind. */

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "spvt.h"

static const char KERNEL[] = "target triple = \"spir64\"\n"
                             "define spir_kernel void @fill(ptr addrspace(1) %out) {\n"
                             "  store double 2.5, ptr addrspace(1) %out\n"
                             "  ret void\n"
                             "}\n";

static spvt_result *lower(const char *options, const char *format) {
  return spvt_to_spirv(KERNEL, strlen(KERNEL), options, format);
}

/* Each of these two frees the result. */
static void expect_text(spvt_result *result, const char *part) {
  assert(spvt_result_status(result) == SPVT_OK && !spvt_result_error(result));
  assert(strlen(spvt_result_data(result)) == spvt_result_size(result));
  assert(strstr(spvt_result_data(result), part));
  spvt_result_free(result);
}

static void expect_error(spvt_result *result, spvt_status status, const char *part) {
  assert(spvt_result_status(result) == status);
  assert(!spvt_result_data(result) && spvt_result_size(result) == 0);
  assert(strstr(spvt_result_error(result), part));
  spvt_result_free(result);
}

static void *there_and_back(void *unused) {
  spvt_result *spirv = lower(NULL, NULL);
  const uint32_t *words = spvt_result_data(spirv);
  size_t size = spvt_result_size(spirv);
  assert(words[0] == 0x07230203 && size % 4 == 0 && !*spvt_result_warnings(spirv));
  expect_text(spvt_from_spirv(words, size, NULL, NULL), "define spir_kernel void @fill");

  spvt_result *bitcode = spvt_from_spirv(words, size, "(llvm_version: 17)", "bc");
  assert(memcmp(spvt_result_data(bitcode), "BC", 2) == 0);
  expect_text(spvt_round_trip(spvt_result_data(bitcode), spvt_result_size(bitcode), NULL), "2.5");
  spvt_result_free(bitcode);

  expect_error(spvt_from_spirv(words, size - 4, NULL, NULL), SPVT_MALFORMED, "at word");
  spvt_result_free(spirv);
  return unused;
}

int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) assert(pthread_create(&threads[i], NULL, there_and_back, NULL) == 0);
  for (int i = 0; i < 4; i++) assert(pthread_join(threads[i], NULL) == 0);

  expect_text(lower("(max_version: \"1.2\")", "spvasm"), "OpCapability Float64");
  expect_error(lower("(profile: (format: 1, version: \"1.2\", capabilities: [\"Kernel\"]))", NULL),
               SPVT_FORBIDDEN, "Float64");
  expect_error(spvt_to_spirv("\n  nonsense", 11, NULL, NULL), SPVT_MALFORMED, "line 2, column 3");
  expect_error(lower("(colour: 1)", NULL), SPVT_WRONG_CALL, "colour");
  expect_error(lower(NULL, "elf"), SPVT_WRONG_CALL, "elf");
  expect_error(spvt_to_spirv(NULL, 8, NULL, NULL), SPVT_WRONG_CALL, "NULL");

  spvt_result *warned = lower("(extensions: \"+SPV_KHR_bit_instruction\")", NULL);
  assert(strstr(spvt_result_warnings(warned), "SPV_KHR_bit_instructions"));
  spvt_result_free(warned);
  spvt_result_free(NULL);
  puts(spvt_version());
  return 0;
}
