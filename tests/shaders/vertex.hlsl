typedef vector<float, 4> float4;

struct In { [[vk::location(0)]] float4 position : POSITION; [[vk::location(1)]] int bone : BONE; };
struct Out { float4 position : SV_Position; [[vk::location(0)]] int bone : BONE; };
cbuffer Skeleton { float4 offsets[8]; float scales[8]; };

Out main(In vertex) {
  Out result = {vertex.position * scales[vertex.bone] + offsets[vertex.bone], vertex.bone};
  return result;
}
