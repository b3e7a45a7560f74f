; Blocks out of order, an unreachable one, and a loop that must not be unrolled.
target triple = "spir64"

define spir_func i64 @count(i64 %limit) {
entry:
  switch i64 %limit, label %loop [ i64 4294967296, label %done ]
late:
  %doubled = shl nsw i64 %next, 1
  br label %done
never:
  br label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %again = icmp slt i64 %next, %limit
  br i1 %again, label %loop, label %late, !llvm.loop !0
done:
  %result = phi i64 [ 0, %entry ], [ 1, %never ], [ %doubled, %late ]
  ret i64 %result
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}
