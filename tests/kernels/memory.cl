// Structs, packed structs, constant tables, pointers in memory, calls and a switch.
// input: 2 5
// output: 30 0x01020304 9 12 105 6 0
typedef struct { char tag; long wide; int values[3]; } Record;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;

constant int table[] = {10, 20, 30, 40};
constant Packed packed[] = {{1, 7}, {2, 8}, {3, 0x01020304}};

__attribute__((noinline)) static Record doubled(Record record) {
  record.wide *= 2;
  return record;
}

__attribute__((noinline)) static int *larger(int *first, int *second) {
  return *first > *second ? first : second;
}

kernel void test(global int *out, global const int *in) {
  out[0] = table[in[0]];
  out[1] = packed[in[0]].value;
  Record record = {1, 6, {7, 8, 9}};
  out[2] = record.values[in[0]];
  out[3] = doubled(record).wide;
  int own = in[0];
  out[4] = in[1];
  *larger(&own, &out[4]) += 100;
  switch (in[1]) {
    case 1: case 4: out[5] = 1; break;
    case 5: out[5] = 5;
    case 6: out[5] += 1; break;
    default: out[5] = -1;
  }
  int zeroes[20] = {0};
  zeroes[in[1]] = 1;
  out[6] = zeroes[in[0]];
}
