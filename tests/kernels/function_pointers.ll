; Function pointers in a table, a select and a comparison; a called kernel; a call with other types.
; input: 1
; output: 49 8 1 14
target triple = "spir64"

@table = internal addrspace(1) constant [2 x ptr] [ptr @increment, ptr @square]

define internal spir_func i32 @increment(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}

define internal spir_func i32 @square(i32 %x) {
  %y = mul i32 %x, %x
  ret i32 %y
}

define spir_kernel void @put(ptr addrspace(1) %out, i32 %index, i32 %value) {
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %index
  store i32 %value, ptr addrspace(1) %at
  ret void
}

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %i = load i32, ptr addrspace(1) %in
  %at = getelementptr ptr, ptr addrspace(1) @table, i32 %i
  %listed = load ptr, ptr addrspace(1) %at
  %a = call spir_func i32 %listed(i32 7)
  call spir_kernel void @put(ptr addrspace(1) %out, i32 0, i32 %a)
  %is_square = icmp eq ptr %listed, @square
  %other = select i1 %is_square, ptr @increment, ptr @square
  %b = call spir_func i32 %other(i32 7)
  call spir_kernel void @put(ptr addrspace(1) %out, i32 1, i32 %b)
  %c = zext i1 %is_square to i32
  call spir_kernel void @put(ptr addrspace(1) %out, i32 2, i32 %c)
  %d = call spir_func i32 @increment(i64 13, float 1.0)
  call spir_kernel void @put(ptr addrspace(1) %out, i32 3, i32 %d)
  ret void
}
