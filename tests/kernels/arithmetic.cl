// Builtins whose instruction depends on the sign or the shape of their arguments.
// input: -7 3 200 2.5 -1.5 300.7
// output: 7 3 -7 -7 -2 0x80000000 29 0xffffffcf 9
// output: 2.5 0.0 1.0 -3.75 8.5 2 3 255 0 -56 127
// output: 0 -1 1 0 3 -7 200 3 0x4100
kernel void test(global uint *out, global const int *in) {
  int a = in[0], b = in[1];
  float x = as_float(in[3]), y = as_float(in[4]), big = as_float(in[5]);
  *out++ = abs(a);
  *out++ = max(a, b);
  *out++ = max((uint)a, (uint)b);
  *out++ = min(a, b);
  *out++ = hadd(a, b);
  *out++ = sub_sat(INT_MIN + 2, b);
  *out++ = clz(abs(a));
  *out++ = rotate(a, b);
  *out++ = popcount(abs(a) * 0x12401) - 3;

  float2 pair = (float2)(x, y);
  vstore2(as_uint2(fmax(pair, 0.0f)), 0, out);
  out += 2;
  *out++ = as_uint(clamp(x, 0.0f, 1.0f));
  *out++ = as_uint(dot(x, y));
  *out++ = as_uint(dot(pair, pair));
  *out++ = convert_int_rte(x);
  *out++ = convert_int_rtp(x);
  *out++ = convert_uchar_sat(big);
  *out++ = convert_uint_sat(a);
  *out++ = convert_char(in[2]);
  *out++ = convert_char_sat(in[2]);

  int2 less = isless(pair, (float2)0.0f);
  vstore2(as_uint2(less), 0, out);
  out += 2;
  *out++ = any(less);
  *out++ = all(less);
  vstore4(as_uint4(shuffle(vload4(0, in), (uint4)(1, 0, 2, 1))), 0, out);
  vstore_half(x, 0, (global half *)(out + 4));
}
