; A trap two calls deep ends its own work-item only. Each work-item has its own thread-local.
; items: 4
; group: 2
; input: 1 20 3 40
; output: 101 0 103 0
target triple = "spir64"

@total = internal thread_local addrspace(1) global i32 100

define internal spir_func i32 @checked(i32 %x) {
entry:
  %is_large = icmp ugt i32 %x, 9
  br i1 %is_large, label %fail, label %fine
fail:
  call void @llvm.trap()
  unreachable
fine:
  ret i32 %x
}

define internal spir_func void @add(i32 %x) {
entry:
  %small = call spir_func i32 @checked(i32 %x)
  br label %later
later:
  %slot = alloca i32
  store i32 %small, ptr %slot
  %again = load i32, ptr %slot
  %address = call ptr addrspace(1) @llvm.threadlocal.address.p1(ptr addrspace(1) @total)
  %old = load i32, ptr addrspace(1) %address
  %new = add i32 %old, %again
  store i32 %new, ptr addrspace(1) %address
  ret void
}

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %from = getelementptr i32, ptr addrspace(1) %in, i64 %id
  %x = load i32, ptr addrspace(1) %from
  call spir_func void @add(i32 %x)
  %total = load i32, ptr addrspace(1) @total
  %to = getelementptr i32, ptr addrspace(1) %out, i64 %id
  store i32 %total, ptr addrspace(1) %to
  ret void
}

declare spir_func i64 @_Z13get_global_idj(i32)
declare void @llvm.trap()
declare ptr addrspace(1) @llvm.threadlocal.address.p1(ptr addrspace(1))
