// Work-item functions, local memory, barriers and atomics, over two groups of four.
// items: 8
// group: 4
// input: 1 2 3 4 5 6 7 8
// output: 4 3 2 1 8 7 6 5 36 8 8 1
kernel void test(global int *out, global const int *in) {
  local int shared[4];
  size_t item = get_local_id(0), place = get_global_id(0);
  shared[item] = in[place];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[place] = shared[get_local_size(0) - 1 - item];

  atomic_add(&out[8], in[place]);
  atomic_fetch_max_explicit((global atomic_int *)&out[9], in[place], memory_order_relaxed);
  global atomic_int *count = (global atomic_int *)&out[10];
  int seen = 0;
  while (!atomic_compare_exchange_strong(count, &seen, seen + 1)) {}
  if (place == 0) out[11] = get_global_size(in[4]);
}
