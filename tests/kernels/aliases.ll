; Aliases of every kind, and variables outside global memory.
; input: 2
; output: 30 7 10 20 6
target triple = "spir64"

@table = internal constant [3 x i32] [i32 10, i32 20, i32 30]
@tail = internal alias i32, getelementptr (i8, ptr @whole, i64 4)
@whole = weak alias [3 x i32], ptr @table
@generic = addrspace(4) global i32 7
@fixed = internal addrspace(2) constant [3 x i32] [i32 4, i32 5, i32 6]
@five = addrspace(3) constant i32 5
@twice = weak alias i32 (i32), ptr @double
@llvm.used = appending global [1 x ptr] [ptr @twice], section "llvm.metadata"

define spir_func i32 @double(i32 %x) {
  %sum = add i32 %x, %x
  ret i32 %sum
}

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %i = load i32, ptr addrspace(1) %in
  %at = getelementptr i32, ptr @whole, i32 %i
  %a = load i32, ptr %at
  %b = load i32, ptr addrspace(4) @generic
  %local = load i32, ptr addrspace(3) @five
  %c = call spir_func i32 @twice(i32 %local)
  %d = load i32, ptr @tail
  %step = getelementptr i32, ptr addrspace(2) @fixed, i32 %i
  %cast = addrspacecast ptr addrspace(2) %step to ptr addrspace(4)
  %e = load i32, ptr addrspace(4) %cast
  %1 = insertvalue [5 x i32] poison, i32 %a, 0
  %2 = insertvalue [5 x i32] %1, i32 %b, 1
  %3 = insertvalue [5 x i32] %2, i32 %c, 2
  %4 = insertvalue [5 x i32] %3, i32 %d, 3
  %5 = insertvalue [5 x i32] %4, i32 %e, 4
  store [5 x i32] %5, ptr addrspace(1) %out
  ret void
}
