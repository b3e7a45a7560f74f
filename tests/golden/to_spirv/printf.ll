target triple = "spir64"

@format = private unnamed_addr addrspace(2) constant [3 x i8] c"%d\00"

define spir_kernel void @k(i32 %number) {
  %status = call spir_func i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) @format, i32 %number)
  ret void
}

declare spir_func i32 @printf(ptr addrspace(2), ...)
