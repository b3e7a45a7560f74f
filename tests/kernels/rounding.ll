; Conversions round as they are told to: 2^24 + 1 lies between two floats.
; input: 16777217
; output: 0x4b800001 0x4b800000 0x4b800001
target triple = "spir64"

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) strictfp {
  %number = load i32, ptr addrspace(1) %in
  %up = call float @llvm.experimental.constrained.sitofp.f32.i32(i32 %number, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  store float %up, ptr addrspace(1) %out
  %exact = call double @llvm.experimental.constrained.uitofp.f64.i32(i32 %number, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  %down = call float @llvm.fptrunc.round.f32.f64(double %exact, metadata !"round.downward") strictfp
  %second = getelementptr float, ptr addrspace(1) %out, i64 1
  store float %down, ptr addrspace(1) %second
  %raised = call float @llvm.fptrunc.round.f32.f64(double %exact, metadata !"round.upward") strictfp
  %third = getelementptr float, ptr addrspace(1) %out, i64 2
  store float %raised, ptr addrspace(1) %third
  ret void
}
