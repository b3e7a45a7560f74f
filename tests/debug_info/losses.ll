target triple = "spir64"

@table = addrspace(1) global i32 0

define spir_kernel void @k(i32 %n) !dbg !3 {
  %wide = zext i32 %n to i128
    #dbg_value(i128 %wide, !6, !DIExpression(), !5)
    #dbg_value(!DIArgList(i32 %n, i32 %n), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !5)
    #dbg_value(ptr addrspace(1) @table, !8, !DIExpression(), !5)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_Ada95, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "k.adb", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null})
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocalVariable(name: "wide", scope: !3, file: !1, type: !9, align: 128)
!7 = !DILocalVariable(name: "lanes", scope: !3, file: !1, type: !10)
!8 = !DILocalVariable(name: "from_five", scope: !3, file: !1, type: !11)
!9 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DICompositeType(tag: DW_TAG_array_type, baseType: !9, size: 256, flags: DIFlagVector, elements: !{!DISubrange(count: 8)})
!11 = !DICompositeType(tag: DW_TAG_array_type, baseType: !9, size: 64, elements: !{!DISubrange(count: 2, lowerBound: 5)})
