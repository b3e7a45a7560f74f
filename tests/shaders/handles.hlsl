// Handles in variables, parameters and arrays, with group-shared memory and a texel buffer.
typedef unsigned int uint;

[[vk::binding(0)]] RWStructuredBuffer<uint> Out;
[[vk::binding(1)]] RWStructuredBuffer<uint> In;
[[vk::binding(3)]] RWBuffer<uint> Texels;
groupshared uint shared_words[2];
static uint calls = 100;

__attribute__((convergent, clang_builtin_alias(__builtin_hlsl_group_memory_barrier_with_group_sync)))
void barrier();

uint pick(RWStructuredBuffer<uint> buffers[2], uint which, uint at) { return buffers[which][at]; }

void swap(inout uint left, inout uint right) {
  uint kept = left;
  left = right;
  right = kept;
  calls++;
}

[numthreads(2, 1, 1)]
void main(uint thread : SV_GroupIndex) {
  RWStructuredBuffer<uint> both[2] = {In, Out};
  RWStructuredBuffer<uint> chosen = Out;
  if (thread == 1) chosen = In;
  Out[thread] = 50 + thread;
  Out[2 + thread] = pick(both, thread, thread) + 1000 * chosen[thread];

  uint local[3] = {7, 8, 9};
  for (uint turn = 0; turn <= thread; turn++) swap(local[turn], local[turn + 1]);
  shared_words[thread] = local[1] + calls;
  barrier();
  Out[4 + thread] = shared_words[1 - thread];
  static uint five = In[5];
  Texels[6 + thread] = five + thread;
}
