; Constructors run by priority. The first is evaluated; the second cannot be, and holds back the third.
; input: 0
; output: 123 9
target triple = "spir64"

@digits = internal addrspace(1) global i32 0
@squares = internal addrspace(1) global [4 x i32] zeroinitializer
@last = internal addrspace(1) global ptr addrspace(1) null
@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 30, ptr @third, ptr null },
  { i32, ptr, ptr } { i32 10, ptr @first, ptr null },
  { i32, ptr, ptr } { i32 20, ptr @second, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @third, ptr null }]

define internal spir_func void @append(i32 %digit) {
  %old = load i32, ptr addrspace(1) @digits
  %moved = mul i32 %old, 10
  %new = add i32 %moved, %digit
  store i32 %new, ptr addrspace(1) @digits
  ret void
}

define internal spir_func void @first() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr [4 x i32], ptr addrspace(1) @squares, i32 0, i32 %i
  %square = mul i32 %i, %i
  store i32 %square, ptr addrspace(1) %at
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %done
done:
  store ptr addrspace(1) %at, ptr addrspace(1) @last
  call spir_func void @append(i32 1)
  ret void
}

define internal spir_func void @second() {
  %one = call spir_func i32 @_Z12get_work_dimv()
  %two = add i32 %one, 1
  call spir_func void @append(i32 %two)
  ret void
}

define internal spir_func void @third() {
  call spir_func void @append(i32 3)
  ret void
}

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %digits = load i32, ptr addrspace(1) @digits
  store i32 %digits, ptr addrspace(1) %out
  %at = load ptr addrspace(1), ptr addrspace(1) @last
  %square = load i32, ptr addrspace(1) %at
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %square, ptr addrspace(1) %second
  ret void
}

declare spir_func i32 @_Z12get_work_dimv()
