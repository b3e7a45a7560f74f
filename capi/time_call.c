/* Prints the milliseconds that one translation of an IR file takes through the C API. */

#include <stdio.h>
#include <time.h>

#include "spvt.h"

enum { LEAST_MILLISECONDS = 300 };

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int count, char **arguments) {
  static char input[1 << 28];
  FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
  if (!file) return fputs("usage: time_call FILE\n", stderr), 2;
  size_t size = fread(input, 1, sizeof input, file);
  fclose(file);

  double start = milliseconds();
  int calls = 0;
  for (; milliseconds() - start < LEAST_MILLISECONDS; calls++) {
    spvt_result *result = spvt_to_spirv(input, size, NULL, NULL);
    if (spvt_result_error(result)) return fprintf(stderr, "%s\n", spvt_result_error(result)), 1;
    spvt_result_free(result);
  }
  printf("%f\n", (milliseconds() - start) / calls);
  return 0;
}
