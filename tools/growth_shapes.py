"""Programs that are large in one way each, as LLVM IR of any size."""

from dataclasses import dataclass
from typing import Callable


@dataclass
class Target:
    name: str
    triple: str
    # The address space of a variable that has an initialiser.
    space: int
    entry_point: str


TARGETS = [
    Target("kernel", "spir64", 1, "define spir_kernel void @{name}()"),
    Target("shader", "spirv-unknown-vulkan1.3-compute", 10,
           'define void @{name}() "hlsl.numthreads"="1,1,1" "hlsl.shader"="compute"'),
]


@dataclass
class Program:
    # Starts in the block `%entry`, and computes `%r` from `%v0`.
    code: str
    top: str = ""
    subprogram: str = ""


Shape = Callable[[int, Target], Program]
SHAPES: dict[str, Shape] = {}


def shape(make: Shape) -> Shape:
    SHAPES[make.__name__.replace("_", " ")] = make
    return make


def module(program: Program, target: Target) -> str:
    return f"""target triple = "{target.triple}"
@io = internal addrspace(3) global i32 poison
{target.entry_point.format(name="main")} {program.subprogram} {{
entry:
%v0 = load i32, ptr addrspace(3) @io
{program.code}
store i32 %r, ptr addrspace(3) @io
ret void
}}
{program.top}
"""


def each(count: int, text: str, between: str = "\n") -> str:
    """`text` for each `{i}` below `count`. `{j}` is the next number."""
    return between.join(text.format(i=i, j=i + 1) for i in range(count))


def chain(count: int, step: str) -> str:
    """Code whose steps each compute `%v{j}` from `%v{i}`."""
    return f"{each(count, step)}\n%r = add i32 %v{count}, 1"


def cases(count: int, label: str) -> str:
    return f"switch i32 %v0, label %end [\n{each(count, 'i32 {i}, label ' + label)}\n]"


@shape
def many_functions(n: int, _: Target) -> Program:
    return Program(chain(n, "%v{j} = call i32 @f{i}(i32 %v{i})"),
                   each(n, "define internal i32 @f{i}(i32 %a) {{\n%b = mul i32 %a, {i}\nret i32 %b\n}}"))


@shape
def one_long_block(n: int, _: Target) -> Program:
    return Program(chain(n, "%t{i} = mul nsw i32 %v{i}, {i}\n%v{j} = xor i32 %t{i}, %v0"))


@shape
def many_branches(n: int, _: Target) -> Program:
    return Program(chain(n, """br label %a{i}
a{i}: %c{i} = icmp ult i32 %v{i}, {i}\nbr i1 %c{i}, label %b{i}, label %e{i}
b{i}: br label %e{i}
e{i}: %v{j} = phi i32 [%v{i}, %a{i}], [{i}, %b{i}]"""))


@shape
def many_loops(n: int, _: Target) -> Program:
    return Program(chain(n, """br label %a{i}\na{i}: br label %b{i}
b{i}: %p{i} = phi i32 [%v{i}, %a{i}], [%v{j}, %b{i}]\n%v{j} = lshr i32 %p{i}, 1
%c{i} = icmp ugt i32 %v{j}, {i}\nbr i1 %c{i}, label %b{i}, label %e{i}\ne{i}:"""))


@shape
def many_early_exits(n: int, _: Target) -> Program:
    tests = each(n, "b{i}: %c{i} = icmp eq i32 %v0, {i}\nbr i1 %c{i}, label %e{i}, label %b{j}\n"
                 "e{i}: store i32 {j}, ptr addrspace(3) @io\nbr label %end")
    return Program(f"br label %b0\n{tests}\nb{n}: br label %end\nend: %r = load i32, ptr addrspace(3) @io")


@shape
def many_phis(n: int, _: Target) -> Program:
    phis = each(n, "%p{i} = phi i32 [{i}, %entry], [%v{j}, %loop]")
    return Program(f"br label %loop\nloop:\n{phis}\n{chain(n, '%v{j} = add i32 %v{i}, %p{i}')}\n"
                   "%c = icmp ult i32 %r, 9\nbr i1 %c, label %loop, label %end\nend:")


@shape
def many_local_variables(n: int, _: Target) -> Program:
    return Program(each(n, "%m{i} = alloca i32\nstore i32 {i}, ptr %m{i}") + "\n" + chain(n, """\
%c{i} = icmp ult i32 %v{i}, {i}\nbr i1 %c{i}, label %b{i}, label %e{i}
b{i}: store i32 %v{i}, ptr %m{i}\nbr label %e{i}
e{i}: %v{j} = load i32, ptr %m{i}"""))


@shape
def many_globals(n: int, target: Target) -> Program:
    space = f"addrspace({target.space})"
    return Program(chain(n, "%t{i} = load i32, ptr " + space + " @g{i}\n%v{j} = add i32 %v{i}, %t{i}"),
                   each(n, "@g{i} = internal " + space + " global i32 {i}"))


@shape
def deep_calls(n: int, _: Target) -> Program:
    callers = each(n, "define internal i32 @f{i}(i32 %a) {{\n%b = call i32 @f{j}(i32 %a)\nret i32 %b\n}}")
    return Program("%r = call i32 @f0(i32 %v0)",
                   f"{callers}\ndefine internal i32 @f{n}(i32 %a) {{\nret i32 %a\n}}")


@shape
def deep_calls_with_pointers(n: int, _: Target) -> Program:
    callers = each(n, "define internal void @f{i}(ptr %a) {{\ncall void @f{j}(ptr %a)\n"
                   "store i32 {i}, ptr %a\nret void\n}}")
    return Program("%m = alloca i32\ncall void @f0(ptr %m)\n%r = load i32, ptr %m",
                   f"{callers}\ndefine internal void @f{n}(ptr %a) {{\nret void\n}}")


@shape
def many_calls_with_pointers(n: int, _: Target) -> Program:
    return Program("%m = alloca i32\n" + chain(n, "%v{j} = call i32 @swap(ptr %m, i32 %v{i})"),
                   "define internal i32 @swap(ptr %p, i32 %a) {\n%b = load i32, ptr %p\n"
                   "store i32 %a, ptr %p\nret i32 %b\n}")


@shape
def entry_points_that_share_callees(n: int, target: Target) -> Program:
    shared = deep_calls(n, target)
    entry = target.entry_point.format(name="k{i}")
    shared.top += "\n" + each(n, entry + " {{\n%r = call i32 @f0(i32 {i})\n"
                              "store i32 %r, ptr addrspace(3) @io\nret void\n}}")
    return shared


@shape
def many_types(n: int, _: Target) -> Program:
    return Program(chain(n, "%s{i} = insertvalue %T{i} poison, i32 %v{i}, 0\n%v{j} = extractvalue %T{i} %s{i}, 0"),
                   each(n, "%T{i} = type {{ i32, [{j} x float] }}"))


@shape
def long_pointer_chain(n: int, _: Target) -> Program:
    steps = each(n, "%p{j} = getelementptr i32, ptr %p{i}, i32 %v0\nstore i32 {i}, ptr %p{j}")
    return Program(f"%p0 = alloca [{n} x i32]\n{steps}\n%r = load i32, ptr %p0")


@shape
def large_constant(n: int, target: Target) -> Program:
    space = f"addrspace({target.space})"
    return Program(f"%p = getelementptr [{n} x i32], ptr {space} @table, i32 0, i32 %v0\n"
                   f"%r = load i32, ptr {space} %p",
                   f"@table = internal {space} constant [{n} x i32] [{each(n, 'i32 {i}', ', ')}]")


@shape
def large_switch(n: int, _: Target) -> Program:
    return Program(f"{cases(n, '%b{i}')}\n{each(n, 'b{i}: br label %end')}\n"
                   f"end: %r = phi i32 [0, %entry], {each(n, '[{j}, %b{i}]', ', ')}")


@shape
def large_switch_of_calls(n: int, _: Target) -> Program:
    arms = each(n, "b{i}: %t{i} = call i32 @get(ptr %m)\nbr label %end")
    return Program(f"%m = alloca i32\nstore i32 %v0, ptr %m\n{cases(n, '%b{i}')}\n{arms}\n"
                   f"end: %r = phi i32 [0, %entry], {each(n, '[%t{i}, %b{i}]', ', ')}",
                   "define internal i32 @get(ptr %p) {\n%a = load i32, ptr %p\nret i32 %a\n}")


@shape
def many_expansions(n: int, _: Target) -> Program:
    return Program(chain(n, """%w{i} = zext i32 %v{i} to i96\n%s{i} = add i96 %w{i}, {i}
%t{i} = trunc i96 %s{i} to i32\n%v{j} = call i32 @llvm.sadd.sat.i32(i32 %t{i}, i32 %v0)"""),
                   "declare i32 @llvm.sadd.sat.i32(i32, i32)")


@shape
def deep_branches(n: int, _: Target) -> Program:
    levels = each(n, "b{i}: %c{i} = icmp ugt i32 %v0, {i}\nbr i1 %c{i}, label %b{j}, label %e{i}\n"
                  "e{j}: store i32 {i}, ptr addrspace(3) @io\nbr label %e{i}")
    return Program(f"br label %b0\n{levels}\nb{n}: br label %e{n}\ne0: %r = load i32, ptr addrspace(3) @io")


@shape
def deep_debug_scopes(n: int, _: Target) -> Program:
    scopes = each(n, "!1{j} = distinct !DILexicalBlock(scope: !1{i}, file: !1, line: {j})")
    return with_debug_info(chain(n, "%v{j} = add i32 %v{i}, 3, !dbg !DILocation(line: {j}, scope: !1{j})"),
                           f"!10 = distinct !DILexicalBlock(scope: !3, file: !1)\n{scopes}")


@shape
def long_alias_chain(n: int, _: Target) -> Program:
    aliases = each(n, "@a{i} = internal alias i32 (i32), ptr @a{j}")
    return Program("%r = call i32 @a0(i32 %v0)",
                   f"{aliases}\ndefine internal i32 @a{n}(i32 %a) {{\nret i32 %a\n}}")


def with_debug_info(code: str, nodes: str) -> Program:
    """`!1` is the file, `!3` the function and `!4` a type."""
    return Program(code, f"""!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "large.cl", directory: "/")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = distinct !DISubprogram(name: "main", file: !1, type: !DISubroutineType(types: !{{null}}), \
spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
{nodes}""", "!dbg !3")


@shape
def large_debug_info(n: int, _: Target) -> Program:
    return with_debug_info(
        chain(n, "%v{j} = add i32 %v{i}, 3, !dbg !1{i}\n#dbg_value(i32 %v{j}, !2{i}, !DIExpression(), !1{i})"),
        each(n, """!1{i} = !DILocation(line: {j}, scope: !3{i})
!2{i} = !DILocalVariable(name: "v{i}", scope: !3{i}, file: !1, line: {j}, type: !4{i})
!3{i} = distinct !DILexicalBlock(scope: !3, file: !1, line: {j})
!4{i} = !DIDerivedType(tag: DW_TAG_typedef, name: "t{i}", file: !1, baseType: !4)"""))


@shape
def deep_debug_types(n: int, _: Target) -> Program:
    types = each(n, """\
!1{i} = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "s{i}", file: !1, size: 64, elements: !{{!2{i}}})
!2{i} = !DIDerivedType(tag: DW_TAG_member, name: "next", scope: !1{i}, file: !1, baseType: !3{i}, size: 64)
!3{i} = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !1{j}, size: 64)""")
    return with_debug_info(
        "%r = add i32 %v0, 3\n#dbg_value(i32 %r, !5, !DIExpression(), !DILocation(line: 1, scope: !3))",
        f'!5 = !DILocalVariable(name: "v", scope: !3, file: !1, type: !10)\n{types}\n'
        f'!1{n} = !DIBasicType(name: "last", size: 32, encoding: DW_ATE_signed)')
