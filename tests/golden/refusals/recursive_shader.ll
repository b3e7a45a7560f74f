target triple = "spirv-unknown-vulkan1.3-compute"

define void @again() {
  call void @again()
  ret void
}

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  call void @again()
  ret void
}
