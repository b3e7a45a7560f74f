// Copies numbers, and holds those above a limit at that limit.
StructuredBuffer<int> Numbers : register(t0);
RWStructuredBuffer<int> Held : register(u1);

[numthreads(64, 1, 1)]
void main(unsigned at : SV_GroupIndex) {
  [branch] if (Numbers[at] > 100)
    Held[at] = 100;
  else
    Held[at] = Numbers[at];
}
