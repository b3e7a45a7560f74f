define spir_func i32 @f(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %sum = add i32 1, 2
  br label %join
join:
  ret i32 %sum
}
