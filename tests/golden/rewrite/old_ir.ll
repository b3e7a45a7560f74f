define i32 @leading_zeroes(i32* nocapture %cell) readonly {
  %value = load i32* %cell
  %count = call i32 @llvm.ctlz.i32(i32 %value)
  ret i32 %count
}

declare i32 @llvm.ctlz.i32(i32)
