; The constructor becomes an initialiser, and only the destructor needs a kernel.
target triple = "spir64"

@pair = addrspace(1) global { i32, float } { i32 20, float 0.0 }
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @increment, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @increment, ptr null }]

define internal spir_func void @increment() {
  %old = load i32, ptr addrspace(1) @pair
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) @pair
  ret void
}
