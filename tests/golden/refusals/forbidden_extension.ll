target triple = "spir64"

define spir_func i32 @sum(i32 %x) {
  %other = call spir_func i32 @_Z23intel_sub_group_shuffleij(i32 %x, i32 0)
  ret i32 %other
}

declare spir_func i32 @_Z23intel_sub_group_shuffleij(i32, i32)
