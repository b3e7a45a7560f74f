; One buffer seen as several types, through a phi and a select.
; input: 1 1.5 0x00020001
; output: 3.0 2 1
target triple = "spir64"

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %flag = load i32, ptr addrspace(1) %in
  %set = icmp ne i32 %flag, 0
  %number = getelementptr float, ptr addrspace(1) %in, i64 1
  %bytes = getelementptr i8, ptr addrspace(1) %in, i64 10
  br i1 %set, label %other, label %join
other:
  br label %join
join:
  %chosen = phi ptr addrspace(1) [ %bytes, %entry ], [ %number, %other ]
  %value = load float, ptr addrspace(1) %chosen
  %twice = fadd float %value, %value
  store float %twice, ptr addrspace(1) %out
  %picked = select i1 %set, ptr addrspace(1) %bytes, ptr addrspace(1) null
  %half = load i16, ptr addrspace(1) %picked
  %second = getelementptr i32, ptr addrspace(1) %out, i64 1
  store i16 %half, ptr addrspace(1) %second
  %before = icmp ult ptr addrspace(1) %number, %bytes
  %word = zext i1 %before to i32
  %third = getelementptr [3 x i32], ptr addrspace(1) %out, i64 0, i64 2
  store i32 %word, ptr addrspace(1) %third
  ret void
}
