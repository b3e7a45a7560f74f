; One input is a rotation. With two, nothing is shifted by the full width.
target triple = "spir64"

define spir_func i32 @mix(i32 %high, i32 %low, i32 %by) {
  %rotated = call i32 @llvm.fshl.i32(i32 %high, i32 %high, i32 %by)
  %joined = call i32 @llvm.fshl.i32(i32 %rotated, i32 %low, i32 8)
  %moved = call i32 @llvm.fshr.i32(i32 %joined, i32 %low, i32 %by)
  ret i32 %moved
}
