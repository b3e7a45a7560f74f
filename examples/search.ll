; A loop with two ways out, and a convergent call on one of them.
target triple = "spirv-unknown-vulkan"

define i32 @search(i32 %key, i32 %count) convergent {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  br label %test

test:
  %i = phi i32 [ 0, %entry ], [ %next, %step ]
  %inner = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  %more = icmp ult i32 %i, %count
  br i1 %more, label %compare, label %missing

compare:
  %hit = icmp eq i32 %i, %key
  br i1 %hit, label %found, label %step

found:
  %sum = call i32 @llvm.spv.wave.reduce.sum.i32(i32 %i) [ "convergencectrl"(token %inner) ]
  br label %done

step:
  %next = add i32 %i, 1
  br label %test

missing:
  br label %done

done:
  %result = phi i32 [ %sum, %found ], [ -1, %missing ]
  ret i32 %result
}

declare i32 @llvm.spv.wave.reduce.sum.i32(i32) convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
