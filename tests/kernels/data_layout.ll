; Empty arrays move nothing, and `i64` stays aligned to four bytes where the source has it so.
; input: 1 11 12 13 14 15 16
; output: 13 15 16 8 1 2 0
target datalayout = "e-i64:32"
target triple = "spir64"

%flexible = type { i8, [0 x i32], i32, [0 x i32] }
%tight = type { i32, i64 }
@pairs = internal addrspace(1) global [2 x %tight] [%tight { i32 5, i64 6 }, %tight { i32 7, i64 8 }]
@nothing = addrspace(1) global [0 x i32] zeroinitializer

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %empty = alloca [0 x i32]
  store [0 x i32] zeroinitializer, ptr %empty
  %i = load i32, ptr addrspace(1) %in
  %member = getelementptr %flexible, ptr addrspace(1) %in, i32 0, i32 3, i32 %i
  %a = load i32, ptr addrspace(1) %member
  store i32 %a, ptr addrspace(1) %out
  %rest = getelementptr i32, ptr addrspace(1) %in, i32 1
  %wide = getelementptr %tight, ptr addrspace(1) %rest, i32 %i, i32 1
  %b = load i64, ptr addrspace(1) %wide, align 4
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i64 %b, ptr addrspace(1) %second, align 4
  %c = load i32, ptr addrspace(1) getelementptr ([2 x %tight], ptr addrspace(1) @pairs, i32 0, i32 1, i32 1)
  %fourth = getelementptr i32, ptr addrspace(1) %out, i32 3
  store i32 %c, ptr addrspace(1) %fourth
  %fifth = getelementptr i32, ptr addrspace(1) %out, i32 4
  store %tight { i32 1, i64 2 }, ptr addrspace(1) %fifth
  ret void
}
