// y = a * x + y, over as many work-items as there are elements.
kernel void saxpy(global float *y, global const float *x) {
  size_t i = get_global_id(0);
  y[i] = fma(2.0f, x[i], y[i]);
}
