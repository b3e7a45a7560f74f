target triple = "spir64"

define spir_kernel void @saxpy(float %a, ptr addrspace(1) readonly %x, ptr addrspace(1) noalias %y) !reqd_work_group_size !0 {
  %i = call spir_func i64 @_Z13get_global_idj(i32 0)
  %from = getelementptr inbounds float, ptr addrspace(1) %x, i64 %i
  %to = getelementptr inbounds float, ptr addrspace(1) %y, i64 %i
  %factor = load float, ptr addrspace(1) %from, align 4
  %term = load float, ptr addrspace(1) %to, align 4
  %sum = call spir_func float @_Z3fmafff(float %a, float %factor, float %term)
  store float %sum, ptr addrspace(1) %to, align 4
  ret void
}

declare spir_func i64 @_Z13get_global_idj(i32)
declare spir_func float @_Z3fmafff(float, float, float)

!0 = !{i32 64, i32 1, i32 1}
