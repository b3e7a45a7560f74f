source_filename = "every\22thing.c"
target datalayout = "e-p:64:64-A5"
target triple = "x86_64-unknown-linux-gnu"

module asm "first"
module asm "\09second"

%0 = type { i8 }
%"a pair" = type <{ i32, %0 }>
%hidden = type opaque

$shared = comdat any

@0 = private unnamed_addr constant [3 x i8] c"a\0A\00", section "text", align 1
@pair = thread_local(initialexec) addrspace(1) global %"a pair" <{ i32 -1, %0 zeroinitializer }>, comdat($shared), !note !0 #0
@outside = external hidden externally_initialized global %hidden, code_model "large", no_sanitize_address
@floats = global { half, float, float, double, x86_fp80, fp128 } { half 0xH3C00, float 1.500000e+00, float 0x7FF0000020000000, double 0x3FD5555555555555, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000 }
@wide = global [2 x i130] [i130 -2, i130 36893488147419103232]
@lanes = global <2 x i16> splat (i16 7)
@inside = global ptr getelementptr inbounds inrange(-1, 2) (i8, ptr @0, i64 1)
@place = global ptr blockaddress(@flow, %1)
@other = weak alias i8, getelementptr (i8, ptr @0, i64 2)
@chosen = ifunc void (), ptr @resolve

define internal fastcc noundef ptr @resolve() unnamed_addr #1 align 16 gc "shadow-stack" prefix i32 1 {
  ret ptr null
}

declare range(i32 0, 9) i32 @variadic(ptr byval(%0) align 4 captures(address, ret: provenance), float nofpclass(nan pinf), ...) #2

define void @flow(i32 %"the value", ptr %p) personality ptr @resolve {
entry:
  switch i32 %"the value", label %0 [
    i32 1, label %loop
  ]

0:
  indirectbr ptr %p, [label %1]

1:
  callbr void asm sideeffect "", "!i"()
          to label %call [label %loop]

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ], [ 1, %1 ]
  %next = add nuw nsw i32 %i, 1
  %more = icmp samesign ult i32 %next, 9
  br i1 %more, label %loop, label %call, !llvm.loop !4

call:
  %2 = invoke i32 (ptr, float, ...) @variadic(ptr byval(%0) %p, float 0.000000e+00, i8 signext 1) #3 [ "deopt"(i32 1) ]
          to label %done unwind label %pad

pad:
  %3 = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %3

done:
  unreachable
}

define void @funclets() personality ptr @resolve {
  invoke void @chosen()
          to label %end unwind label %switch

switch:
  %s = catchswitch within none [label %catch] unwind label %clean

catch:
  %c = catchpad within %s [ptr null, i32 64]
  catchret from %c to label %end

clean:
  %k = cleanuppad within none []
  cleanupret from %k unwind to caller

end:
  ret void
}

define float @data(ptr %0, <2 x float> %v) !dbg !5 {
  %slot = alloca i32, i64 2, align 4, addrspace(5)
    #dbg_declare(ptr addrspace(5) %slot, !7, !DIExpression(), !8)
  %2 = load atomic volatile i32, ptr %0 syncscope("agent") acquire, align 4, !dbg !8
    #dbg_value(!DIArgList(i32 %2, i32 1), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !8)
  store i32 %2, ptr addrspace(5) %slot, align 4
  fence seq_cst
  %3 = cmpxchg weak ptr %0, i32 0, i32 1 acq_rel monotonic, align 4
  %4 = atomicrmw volatile umax ptr %0, i32 1 release, align 4
  %5 = extractvalue { i32, i1 } %3, 1
  %6 = insertvalue { i32, i1 } %3, i32 %4, 0
  %7 = getelementptr nusw nuw i8, ptr %0, <2 x i64> <i64 0, i64 1>
  %8 = shufflevector <2 x float> %v, <2 x float> poison, <3 x i32> <i32 1, i32 poison, i32 0>
  %9 = extractelement <3 x float> %8, i32 0
  %10 = fneg nnan nsz float %9
  %11 = select fast i1 %5, float %9, float %10
  %12 = uitofp nneg i32 %4 to float
  %13 = va_arg ptr %0, float
  %14 = freeze float %13
  ret float %14
}

attributes #0 = { "key"="value" }
attributes #1 = { nounwind memory(read, argmem: readwrite) alignstack=8 uwtable(sync) }
attributes #2 = { allockind("alloc,zeroed") vscale_range(1,4) "bare" }
attributes #3 = { cold }

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!3}

!0 = !{!"text", null, ptr @0}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !{!4}
!5 = distinct !DISubprogram(name: "data", scope: null, type: !6, flags: DIFlagPublic | DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !1)
!6 = !DISubroutineType(types: null)
!7 = !DILocalVariable(name: "x", scope: !5)
!8 = !DILocation(line: 0, scope: !5)
