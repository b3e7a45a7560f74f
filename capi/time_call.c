/* Prints the milliseconds that one translation of a small IR file takes through the C API. */

#include <stdio.h>
#include <time.h>

#include "spvt.h"

enum { CALLS = 2000 };

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int count, char **arguments) {
  static char input[1 << 20];
  FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
  if (!file) return fputs("usage: time_call FILE\n", stderr), 2;
  size_t size = fread(input, 1, sizeof input, file);
  fclose(file);

  double start = milliseconds();
  for (int call = 0; call < CALLS; call++) {
    spvt_result *result = spvt_to_spirv(input, size, NULL, NULL);
    if (spvt_result_error(result)) return fprintf(stderr, "%s\n", spvt_result_error(result)), 1;
    spvt_result_free(result);
  }
  printf("%f\n", (milliseconds() - start) / CALLS);
  return 0;
}
