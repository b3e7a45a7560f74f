target triple = "spir64"

define spir_kernel void @count(ptr addrspace(1) %counter) {
  %old = atomicrmw add ptr addrspace(1) %counter, i128 1 seq_cst
  ret void
}
