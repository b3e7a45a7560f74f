define spir_func i32 @f() {
  ret i32 %missing
}
