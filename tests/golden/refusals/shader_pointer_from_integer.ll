target triple = "spirv-unknown-vulkan1.3-compute"

@address = addrspace(3) global i32 0

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %number = load i32, ptr addrspace(3) @address
  %pointer = inttoptr i32 %number to ptr addrspace(3)
  store i32 1, ptr addrspace(3) %pointer
  ret void
}
