; A 2x3 matrix, stored by columns, is transposed and multiplied by its transpose.
; input: 1 2 3 4 5 6
; output: 1 3 5 2 4 6 35 44 44 56
target triple = "spir64"

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %matrix = load <6 x i32>, ptr addrspace(1) %in, align 4
  %turned = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %matrix, i32 2, i32 3)
  store <6 x i32> %turned, ptr addrspace(1) %out, align 4
  %square = call <4 x i32> @llvm.matrix.multiply.v4i32.v6i32.v6i32(<6 x i32> %matrix, <6 x i32> %turned, i32 2, i32 3, i32 2)
  %next = getelementptr i32, ptr addrspace(1) %out, i64 6
  store <4 x i32> %square, ptr addrspace(1) %next, align 4
  ret void
}
