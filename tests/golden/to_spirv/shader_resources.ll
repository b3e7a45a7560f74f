; The implicit binding skips the explicit 0, and `scale` lies at byte 12, right after `offset`.
target triple = "spirv1.6-unknown-vulkan1.3-compute"

%layout = type <{ <3 x float>, float }>
%particle = type { i32, [2 x float] }

@Settings.cb = global target("spirv.VulkanBuffer", %layout, 2, 0) poison
@scale = external addrspace(12) global float
@settings.name = private constant [9 x i8] c"Settings\00"
@particles.name = private constant [10 x i8] c"Particles\00"

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="64,1,1" {
  %settings = call target("spirv.VulkanBuffer", %layout, 2, 0) @llvm.spv.resource.handlefromimplicitbinding(i32 0, i32 0, i32 1, i32 0, ptr @settings.name)
  store target("spirv.VulkanBuffer", %layout, 2, 0) %settings, ptr @Settings.cb
  %particles = call target("spirv.VulkanBuffer", [0 x %particle], 12, 1) @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @particles.name)
  %thread = call i32 @llvm.spv.thread.id.i32(i32 0)
  %particle = call ptr addrspace(11) @llvm.spv.resource.getpointer(target("spirv.VulkanBuffer", [0 x %particle], 12, 1) %particles, i32 %thread)
  %second = getelementptr i8, ptr addrspace(11) %particle, i64 8
  %scale = load float, ptr addrspace(12) @scale
  %limited = call float @llvm.spv.saturate.f32(float %scale)
  store float %limited, ptr addrspace(11) %second
  ret void
}

!hlsl.cbs = !{!0}
!0 = !{ptr @Settings.cb, null, ptr addrspace(12) @scale}
