target triple = "spir64"

define spir_kernel void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from) {
  %second = getelementptr float, ptr addrspace(1) %from, i64 1
  %value = load float, ptr addrspace(1) %second
  store float %value, ptr addrspace(1) %to
  ret void
}
