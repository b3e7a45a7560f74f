; Free text is UserSemantic, on a variable and on a global.
target triple = "spir64"

@text = private constant [7 x i8] c"tagged\00", section "llvm.metadata"
@counter = addrspace(1) global i32 0
@llvm.global.annotations = appending global [1 x { ptr addrspace(1), ptr, ptr, i32, ptr }] [{ ptr addrspace(1), ptr, ptr, i32, ptr } { ptr addrspace(1) @counter, ptr @text, ptr null, i32 0, ptr null }], section "llvm.metadata"

define spir_kernel void @tag() {
  %local = alloca i32
  call void @llvm.var.annotation.p0.p0(ptr %local, ptr @text, ptr null, i32 0, ptr null)
  ret void
}
