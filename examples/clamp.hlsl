// Copies numbers, and holds those above a limit at that limit.
StructuredBuffer<int> Limits : register(t0);
RWBuffer<int> Numbers : register(u1);
RWBuffer<int> Held : register(u2);

[numthreads(64, 1, 1)]
void main(vector<unsigned, 3> id : SV_DispatchThreadID) {
  int number = Numbers[id.x];
  if (number > 0)
    Held[id.x] = number > Limits[0] ? Limits[0] : number;
}
