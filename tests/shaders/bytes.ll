; Reaches memory in ways that no HLSL does, and that optimisers and other front ends do.
target triple = "spirv1.6-unknown-vulkan1.3-compute"

%mixed = type { float, [2 x i16], i32 }

declare target("spirv.VulkanBuffer", [0 x i8], 12, 1) @llvm.spv.resource.handlefrombinding.bytes(i32, i32, i32, i32, ptr)
declare ptr addrspace(11) @llvm.spv.resource.getpointer.bytes(target("spirv.VulkanBuffer", [0 x i8], 12, 1), i32)

@table = private constant [2 x [2 x i32]] [[2 x i32] [i32 10, i32 20], [2 x i32] [i32 30, i32 40]]

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
entry:
  %local = alloca %mixed
  %out.handle = call target("spirv.VulkanBuffer", [0 x i8], 12, 1) @llvm.spv.resource.handlefrombinding.bytes(i32 0, i32 0, i32 1, i32 0, ptr null)
  %in.handle = call target("spirv.VulkanBuffer", [0 x i8], 12, 1) @llvm.spv.resource.handlefrombinding.bytes(i32 0, i32 1, i32 1, i32 0, ptr null)
  %out = call ptr addrspace(11) @llvm.spv.resource.getpointer.bytes(target("spirv.VulkanBuffer", [0 x i8], 12, 1) %out.handle, i32 0)
  %in = call ptr addrspace(11) @llvm.spv.resource.getpointer.bytes(target("spirv.VulkanBuffer", [0 x i8], 12, 1) %in.handle, i32 0)
  %at.five = getelementptr i32, ptr addrspace(11) %in, i32 5
  %five = load i32, ptr addrspace(11) %at.five

  ; Words 0 to 2: a copy through a struct, of which one byte changes.
  call void @llvm.memcpy.p0.p11.i32(ptr %local, ptr addrspace(11) %at.five, i32 12, i1 false)
  %byte = getelementptr i8, ptr %local, i32 %five
  store i8 2, ptr %byte
  call void @llvm.memcpy.p11.p0.i32(ptr addrspace(11) %out, ptr %local, i32 12, i1 false)

  ; Word 3: a half word that straddles two words, stored at an odd address.
  %odd = getelementptr i8, ptr addrspace(11) %in, i32 27
  %half = load i16, ptr addrspace(11) %odd, align 1
  %inside = getelementptr i8, ptr addrspace(11) %out, i32 13
  store i16 %half, ptr addrspace(11) %inside, align 1

  %end = getelementptr i8, ptr @table, i32 16
  %total = getelementptr i32, ptr addrspace(11) %out, i32 4
  br label %sum

sum: ; Word 4: a pointer that walks over nested arrays.
  %walker = phi ptr [ @table, %entry ], [ %next, %sum ]
  %term = load i32, ptr %walker
  %old = atomicrmw add ptr addrspace(11) %total, i32 %term seq_cst
  %next = getelementptr i32, ptr %walker, i32 1
  %is.done = icmp eq ptr %next, %end
  br i1 %is.done, label %choose, label %sum

choose: ; Words 5 and 6: a wide load through a choice of variables. Word 7: a fill.
  %is.five = icmp eq i32 %five, 5
  %second = getelementptr i32, ptr @table, i32 1
  %either = select i1 %is.five, ptr %second, ptr %local
  %wide = load i64, ptr %either, align 4
  %pair = getelementptr i32, ptr addrspace(11) %out, i32 5
  store i64 %wide, ptr addrspace(11) %pair, align 4
  %filled = getelementptr i32, ptr addrspace(11) %out, i32 7
  call void @llvm.memset.p11.i32(ptr addrspace(11) %filled, i8 1, i32 3, i1 false)
  ret void
}
