; Something of each record that every LLVM from 15 on has.
source_filename = "sample.c"
target datalayout = "e-i64:64"
target triple = "spir64-unknown-unknown"

module asm "nop"

%pair = type { i32, ptr }
%hidden = type opaque

$group = comdat largest

@text = private unnamed_addr constant [3 x i8] c"a\FF\00", section "words", align 1
@table = weak_odr hidden thread_local(localexec) addrspace(1) global [2 x i16] [i16 -1, i16 2], comdat($group), partition "p"
@mixed = global <{ %pair, i128, i65, half, x86_fp80, fp128 }> <{ %pair { i32 -2147483648, ptr getelementptr inbounds ([3 x i8], ptr @text, i64 0, i64 1) }, i128 -3, i65 18446744073709551615, half 0xH3C00, x86_fp80 0xK4000C000000000000001, fp128 0xL00000000000000014000000000000000 }>
@outside = external externally_initialized global %hidden, no_sanitize_address, !note !0
@distance = global i64 sub (i64 ptrtoint (ptr @mixed to i64), i64 -9223372036854775808)
@label = global ptr blockaddress(@flow, %end)
@other = internal alias i8, ptr @text
@chosen = ifunc void (), ptr @resolve

define ptr @resolve() prefix i8 1 prologue i8 2 {
  ret ptr null
}

declare i32 @print(ptr byval(%pair) align 8, ...) cold "key"="value" "bare"

declare i32 @personality(...)

declare i32 @llvm.read_register.i32(metadata)

define spir_func i32 @flow(i32 noundef %n, ptr %p) gc "shadow-stack" !note !1 {
entry:
  switch i32 %n, label %head [ i32 7, label %jump ]
body:
  %next = add nuw nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %head, label %end
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  br label %body
jump:
  indirectbr ptr %p, [label %end]
end:
  %r = tail call i32 (ptr, ...) @print(ptr byval(%pair) align 8 %p, double 1.5) [ "tag"(i32 %n), "empty"() ]
  %a = call i32 asm sideeffect inteldialect "mov $0, 1", "=r"()
  %m = call i32 @llvm.read_register.i32(metadata !2)
  callbr void asm "", "!i"() to label %done [label %never]
done:
  ret i32 %r
never:
  unreachable
}

@lanes = global <2 x ptr> <ptr no_cfi @flow, ptr dso_local_equivalent @flow>

define void @values(ptr %p, <2 x float> %v, <vscale x 2 x i8> %s) {
  %slot = alloca %pair, i8 2, align 4294967296, addrspace(5)
  %x = load volatile i32, ptr %p, align 4, !note !0
  %y = load atomic i32, ptr %p syncscope("device") acquire, align 4
  store atomic i32 %x, ptr %p syncscope("singlethread") release, align 4
  %c = cmpxchg weak volatile ptr %p, i32 %x, i32 %y acq_rel monotonic, align 4
  %w = atomicrmw umin ptr %p, i32 %x seq_cst, align 4
  fence seq_cst
  %ok = extractvalue { i32, i1 } %c, 1
  %d = insertvalue { i32, i1 } %c, i32 poison, 0
  %n = fneg nsz <2 x float> %v
  %q = fdiv fast <2 x float> %n, <float 2.0, float 2.0>
  %t = select nnan i1 %ok, <2 x float> %q, <2 x float> undef
  %u = shufflevector <2 x float> %t, <2 x float> %v, <3 x i32> <i32 3, i32 0, i32 1>
  %e = extractelement <3 x float> %u, i8 1
  %f = insertelement <2 x float> %v, float %e, i32 %x
  %g = fcmp ninf une <2 x float> %f, zeroinitializer
  %h = getelementptr inbounds i8, ptr %p, <2 x i64> <i64 1, i64 2>
  %z = ashr exact i32 %x, 1
  %k = sitofp i32 %z to double
  %l = freeze double %k
  %o = va_arg ptr %p, i64
  ret void
}

define void @throws() personality ptr @personality {
  %r = invoke ptr @resolve() to label %fine unwind label %pad
fine:
  ret void
pad:
  %e = landingpad %pair cleanup catch ptr null filter [1 x ptr] [ptr @text]
  resume %pair %e
}

define void @funclets() personality ptr @personality {
  %r = invoke ptr @resolve() to label %fine unwind label %dispatch
dispatch:
  %s = catchswitch within none [label %handler] unwind label %clean
handler:
  %h = catchpad within %s [i32 1]
  catchret from %h to label %fine
clean:
  %c = cleanuppad within none []
  cleanupret from %c unwind to caller
fine:
  ret void
}

define i32 @described(i32 %a) !dbg !10 {
  call void @llvm.dbg.value(metadata i32 %b, metadata !14, metadata !DIExpression()), !dbg !15
  %b = mul i32 %a, %a, !dbg !31
  call void @llvm.dbg.value(metadata !DIArgList(i32 %b, i32 5), metadata !14, metadata !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value)), !dbg !32
  call void @llvm.dbg.label(metadata !17), !dbg !33
  ret i32 %b, !dbg !16
}

declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @llvm.dbg.label(metadata)

!llvm.module.flags = !{!3}
!llvm.dbg.cu = !{!4}
!kinds = !{!18, !19, !20, !21, !22, !23, !24, !25, !26, !27, !28, !29, !30}

!0 = !{null, !"", ptr @text}
!1 = distinct !{!1}
!2 = !{!"sp"}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DICompileUnit(language: DW_LANG_C99, file: !5, producer: "p", isOptimized: true, emissionKind: FullDebug, dwoId: 18446744073709551615, splitDebugInlining: false, sdk: "s")
!5 = !DIFile(filename: "sample.c", directory: "/", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !6, size: 64, dwarfAddressSpace: 0)
!8 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, size: 8589934592, elements: !{!9})
!9 = !DISubrange(count: 3, lowerBound: -1)
!10 = distinct !DISubprogram(name: "described", scope: !5, file: !5, line: 2, type: !11, scopeLine: 3, thisAdjustment: -8, spFlags: DISPFlagDefinition, unit: !4)
!11 = !DISubroutineType(cc: DW_CC_normal, types: !{null, !8})
!12 = distinct !DILexicalBlock(scope: !10, file: !5, line: 4, column: 5)
!13 = !DILexicalBlockFile(scope: !12, file: !5, discriminator: 6)
!14 = !DILocalVariable(name: "b", scope: !10, file: !5, line: 7, type: !6, align: 32)
!15 = !DILocation(line: 8, column: 9, scope: !10)
!16 = !DILocation(line: 0, scope: !13, isImplicitCode: true)
!17 = !DILabel(scope: !10, name: "here", file: !5, line: 10)
!18 = !DIEnumerator(name: "below", value: -5)
!19 = !DINamespace(name: "n", scope: null, exportSymbols: true)
!20 = !DITemplateValueParameter(name: "v", type: !6, defaulted: true, value: i32 4)
!21 = !DITemplateTypeParameter(name: "t", type: !6)
!22 = !DIGlobalVariableExpression(var: !23, expr: !DIExpression())
!23 = distinct !DIGlobalVariable(name: "g", scope: !19, file: !5, line: 11, type: !6, isLocal: true, isDefinition: false)
!24 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !4, entity: !25, file: !5, line: 12)
!25 = !DIModule(scope: null, name: "m", includePath: "i", file: !5, line: 13)
!26 = !DIMacroFile(line: 14, file: !5, nodes: !{!27})
!27 = !DIMacro(type: DW_MACINFO_define, line: 15, name: "M", value: "1")
!28 = !DIStringType(name: "s", stringLength: !14, size: 8)
!29 = !GenericDINode(tag: DW_TAG_entry_point, header: "h", operands: {!5, null})
!30 = !DICommonBlock(scope: !10, declaration: !23, name: "c", file: !5, line: 16)
!31 = !DILocation(line: 8, column: 2, scope: !10)
!32 = !DILocation(line: 8, column: 3, scope: !10)
!33 = !DILocation(line: 8, column: 4, scope: !10)
