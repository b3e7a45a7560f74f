// Everyday kernels, to time what each translator makes of them. Each runs as SIDE * SIDE
// work-items in groups of GROUP, and reads as many words of input.

#define SIDE 512
#define GROUP 64

kernel void matrix_product(global float *out, global const int *in) {
  size_t row = get_global_id(0) / SIDE, column = get_global_id(0) % SIDE;
  float sum = 0;
  for (int at = 0; at < SIDE / 4; at++)
    sum = fma((float)(in[row * SIDE + at] & 255), (float)(in[at * SIDE + column] & 255), sum);
  out[get_global_id(0)] = sum;
}

kernel void stencil(global float *out, global const int *in) {
  int row = get_global_id(0) / SIDE, column = get_global_id(0) % SIDE;
  float sum = 0;
  for (int down = -3; down <= 3; down++)
    for (int across = -3; across <= 3; across++) {
      int at = clamp(row + down, 0, SIDE - 1) * SIDE + clamp(column + across, 0, SIDE - 1);
      sum += (in[at] & 255) / (1.0f + down * down + across * across);
    }
  out[get_global_id(0)] = sum;
}

static void mix_words(uint *state, int a, int b, int c, uint turn) {
  state[a] += state[b];
  state[c] = rotate(state[c] ^ state[a], turn);
  state[b] = state[b] << 7 | state[b] >> 25;
}

kernel void hash(global uint *out, global const uint *in) {
  uint state[4] = {in[get_global_id(0)], 0x9e3779b9, 0x85ebca6b, get_global_id(0)};
  for (int round = 0; round < 64; round++) {
    mix_words(state, 0, 1, 2, 16);
    mix_words(state, 2, 3, 1, 12);
    mix_words(state, 1, 0, 3, 8);
  }
  out[get_global_id(0)] = state[0] ^ state[1] ^ state[2] ^ state[3];
}

kernel void reduction(global uint *out, global const uint *in) {
  local uint sums[GROUP];
  size_t own = get_local_id(0);
  uint sum = 0;
  for (size_t at = 0; at < 32; at++) sum += in[(get_global_id(0) + at * SIDE) % (SIDE * SIDE)];
  sums[own] = sum;
  for (size_t step = GROUP / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < step) sums[own] += sums[own + step];
  }
  if (own == 0) out[get_group_id(0)] = sums[0];
}
