; A structure that points to itself, a declared variable, and an inlined value.
target triple = "spir64"

define spir_kernel void @walk(i32 %n) !dbg !3 {
  %list = alloca ptr addrspace(1)
    #dbg_declare(ptr %list, !9, !DIExpression(), !12)
  %twice = add i32 %n, %n, !dbg !13
    #dbg_value(i32 %twice, !11, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !13)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "walk.cl", directory: "/src", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "walk", file: !1, line: 5, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null, !5})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !7, size: 64, dwarfAddressSpace: 1)
!7 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Link", file: !1, line: 1, size: 64, elements: !{!8})
!8 = !DIDerivedType(tag: DW_TAG_member, name: "next", scope: !7, file: !1, line: 1, baseType: !6, size: 64)
!9 = !DILocalVariable(name: "list", scope: !3, file: !1, line: 6, type: !6)
!10 = distinct !DISubprogram(name: "grow", file: !1, line: 2, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILocalVariable(name: "odd", scope: !10, file: !1, line: 3, type: !5)
!12 = !DILocation(line: 6, column: 9, scope: !3)
!13 = !DILocation(line: 3, column: 4, scope: !10, inlinedAt: !12)
