kernel void squares(global uint *out, global const uint *in) {
  size_t i = get_global_id(0);
  out[i] = in[i] * in[i];
}
