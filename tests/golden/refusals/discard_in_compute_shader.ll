target triple = "spirv-unknown-vulkan1.3-compute"

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  call void @llvm.spv.discard()
  ret void
}
