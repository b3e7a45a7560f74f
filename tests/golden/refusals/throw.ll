target triple = "x86_64-unknown-linux-gnu"

define void @fail(ptr %exception) {
  call void @__cxa_throw(ptr %exception, ptr null, ptr null)
  unreachable
}

declare void @__cxa_throw(ptr, ptr, ptr) noreturn
