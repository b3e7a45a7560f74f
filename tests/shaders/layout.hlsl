// Reads the same words as a constant buffer, push constants and structured buffers.
typedef unsigned int uint;
typedef vector<uint, 3> uint3;

struct Pair { uint3 three; uint one; };
struct Record { uint first[3]; uint middle; uint second[3]; };
struct Wide { uint low; unsigned long whole; uint after; };
struct Pushed { uint one; uint several[3]; };

[[vk::binding(0)]] RWStructuredBuffer<uint> Out;
[[vk::binding(1)]] StructuredBuffer<uint3> Triples;
[[vk::binding(1)]] StructuredBuffer<Record> Records;
[[vk::binding(1)]] StructuredBuffer<Wide> Wides;
[[vk::binding(2)]] cbuffer Constants { uint3 three; uint fourth; uint rows[2]; uint tail; Pair pair; uint last; };
[[vk::push_constant]] Pushed pushed;

[numthreads(2, 1, 1)]
void main(uint thread : SV_GroupIndex) {
  uint at = thread * 11;
  Out[at] = three[thread];
  Out[at + 1] = fourth;
  Out[at + 2] = rows[thread];
  Out[at + 3] = tail;
  Out[at + 4] = pair.one;
  Out[at + 5] = last;
  Out[at + 6] = pushed.several[thread + 1];
  Out[at + 7] = Triples[thread + 1].z;
  Out[at + 8] = Records[thread].second[(int)pushed.several[0] - (int)thread];
  Out[at + 9] = thread == 0 ? Records[1].middle : Records[1].first[2];
  Out[at + 10] = (uint)Wides[thread].whole + 100 * Wides[thread].after;
}
