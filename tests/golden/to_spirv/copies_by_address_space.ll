; A helper that is passed global and private memory is copied, so no pointer is generic.
target triple = "aarch64-unknown-linux-gnu"

define internal i32 @get(ptr %from) {
  %value = load i32, ptr %from
  ret i32 %value
}

define void @sum(ptr %buffer) {
  %own = alloca i32
  store i32 1, ptr %own
  %a = call i32 @get(ptr %own)
  %b = call i32 @get(ptr %buffer)
  %both = add i32 %a, %b
  store i32 %both, ptr %buffer
  ret void
}
