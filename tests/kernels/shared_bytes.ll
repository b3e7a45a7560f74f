; Work-items count in the four bytes of one word, and add up floats, all at once.
; items: 512
; group: 8
; input: 0.5
; output: 0x80808080 256.0 3 8
target triple = "spir64"

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %item = call i64 @llvm.spv.thread.id.i64(i32 0)
  %lane = and i64 %item, 3
  %byte = getelementptr i8, ptr addrspace(1) %out, i64 %lane
  %1 = atomicrmw add ptr addrspace(1) %byte, i8 1 syncscope("device") monotonic
  %step = load float, ptr addrspace(1) %in
  %sum = getelementptr float, ptr addrspace(1) %out, i64 1
  %2 = atomicrmw fadd ptr addrspace(1) %sum, float %step syncscope("device") seq_cst
  %short = trunc i64 %lane to i16
  %most = getelementptr i16, ptr addrspace(1) %out, i64 4
  %3 = atomicrmw umax ptr addrspace(1) %most, i16 %short monotonic
  %size = call i32 @llvm.spv.workgroup.size.i32(i32 0)
  %last = getelementptr i32, ptr addrspace(1) %out, i64 3
  store atomic i32 %size, ptr addrspace(1) %last monotonic, align 4
  ret void
}

declare i64 @llvm.spv.thread.id.i64(i32)
declare i32 @llvm.spv.workgroup.size.i32(i32)
