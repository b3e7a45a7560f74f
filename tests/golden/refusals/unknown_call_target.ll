target triple = "spir64"

define spir_func void @apply(ptr %function) {
  call spir_func void %function()
  ret void
}
