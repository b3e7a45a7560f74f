; A slot that holds a pointer, and a parameter that only its callee gives a type.
target triple = "spirv32"

define internal spir_func void @clear(ptr addrspace(4) %cell) {
  store double 0.0, ptr addrspace(4) %cell
  ret void
}

define spir_kernel void @k(ptr addrspace(1) %buffer) {
  %slot = alloca ptr addrspace(1)
  store ptr addrspace(1) %buffer, ptr %slot
  %held = load ptr addrspace(1), ptr %slot
  %generic = addrspacecast ptr addrspace(1) %held to ptr addrspace(4)
  call spir_func void @clear(ptr addrspace(4) %generic)
  ret void
}
