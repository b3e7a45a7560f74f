target triple = "spirv-unknown-vulkan1.3-compute"

@pushed = external addrspace(13) global { i32 }

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  store i32 1, ptr addrspace(13) @pushed
  ret void
}
