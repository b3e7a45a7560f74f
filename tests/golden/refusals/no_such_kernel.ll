target triple = "x86_64-unknown-linux-gnu"

define void @_Z5saxpyPf(ptr %x) {
  ret void
}
