typedef vector<float, 4> float4;

Buffer<float4> Palettes[];
StructuredBuffer<matrix<float, 2, 3> > Tints[4];

float4 main(float4 position : SV_Position, int bone : BONE) : SV_Target {
  __builtin_hlsl_elementwise_clip(position.z);
  float4 colour = Palettes[__builtin_hlsl_resource_nonuniformindex(bone)][1];
  matrix<float, 2, 3> tint = Tints[bone][0] + Tints[0][1];
  return colour * tint[1][bone] + __builtin_hlsl_elementwise_ddx_coarse(position);
}
