; Scopes and semantics, from builtins and from LLVM's own atomics.
target triple = "spir64"

define spir_kernel void @k(ptr addrspace(1) %cell, ptr addrspace(1) %wide) {
  %old = call spir_func i32 @_Z10atomic_minPU3AS1Vjj(ptr addrspace(1) %cell, i32 3)
  call spir_func void @_Z7barrierj(i32 2)
  %pair = cmpxchg ptr addrspace(1) %wide, i64 0, i64 1 syncscope("workgroup") release acquire
  fence syncscope("device") acq_rel
  ret void
}

declare spir_func i32 @_Z10atomic_minPU3AS1Vjj(ptr addrspace(1), i32)
declare spir_func void @_Z7barrierj(i32)
