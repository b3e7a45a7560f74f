; One module for each row of docs/extensions.md. A heading names the extension, and then a word
; that the assembly must hold. Each module is for spir64.

;; SPV_KHR_bfloat16 BFloat16KHR
define spir_func bfloat @f(float %x) {
  %y = fptrunc float %x to bfloat
  ret bfloat %y
}

;; SPV_KHR_bit_instructions OpBitReverse
define spir_func i32 @f(i32 %x) {
  %y = call i32 @llvm.bitreverse.i32(i32 %x)
  ret i32 %y
}

;; SPV_KHR_cooperative_matrix OpCooperativeMatrixLengthKHR
declare spir_func i32 @__spirv_CooperativeMatrixLengthKHR(target("spirv.CooperativeMatrixKHR", float, 3, 8, 8, 2))
define spir_func i32 @f(target("spirv.CooperativeMatrixKHR", float, 3, 8, 8, 2) %m) {
  %n = call spir_func i32 @__spirv_CooperativeMatrixLengthKHR(target("spirv.CooperativeMatrixKHR", float, 3, 8, 8, 2) %m)
  ret i32 %n
}

;; SPV_KHR_expect_assume OpAssumeTrueKHR
define spir_func void @f(i1 %c) {
  call void @llvm.assume(i1 %c)
  ret void
}

;; SPV_KHR_float_controls DenormPreserve
define spir_kernel void @f() {
  ret void
}
!spirv.ExecutionMode = !{!0}
!0 = !{ptr @f, i32 4459, i32 32}

;; SPV_KHR_fma OpFmaKHR
define spir_func float @f(float %x) {
  %y = call float @llvm.fma.f32(float %x, float %x, float %x)
  ret float %y
}

;; SPV_KHR_integer_dot_product OpSDot
declare spir_func i32 @_Z3dotDv4_cS_(<4 x i8>, <4 x i8>)
define spir_func i32 @f(<4 x i8> %x) {
  %y = call spir_func i32 @_Z3dotDv4_cS_(<4 x i8> %x, <4 x i8> %x)
  ret i32 %y
}

;; SPV_KHR_linkonce_odr LinkOnceODR
define linkonce_odr spir_func void @shared() {
  ret void
}
define spir_kernel void @f() {
  call spir_func void @shared()
  ret void
}

;; SPV_KHR_no_integer_wrap_decoration NoSignedWrap
define spir_func i32 @f(i32 %x) {
  %y = add nsw i32 %x, 1
  ret i32 %y
}

;; SPV_KHR_shader_clock OpReadClockKHR
declare spir_func i64 @_Z17clock_read_devicev()
define spir_func i64 @f() {
  %t = call spir_func i64 @_Z17clock_read_devicev()
  ret i64 %t
}

;; SPV_KHR_subgroup_rotate OpGroupNonUniformRotateKHR
declare spir_func i32 @_Z16sub_group_rotateii(i32, i32)
define spir_func i32 @f(i32 %x) {
  %y = call spir_func i32 @_Z16sub_group_rotateii(i32 %x, i32 1)
  ret i32 %y
}

;; SPV_KHR_uniform_group_instructions OpGroupIMulKHR
declare spir_func i32 @_Z21work_group_reduce_muli(i32)
define spir_func i32 @f(i32 %x) {
  %y = call spir_func i32 @_Z21work_group_reduce_muli(i32 %x)
  ret i32 %y
}

;; SPV_KHR_untyped_pointers OpTypeUntypedPointerKHR
define spir_kernel void @f(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  ret void
}

;; SPV_EXT_arithmetic_fence OpArithmeticFenceEXT
define spir_func float @f(float %x) {
  %y = call float @llvm.arithmetic.fence.f32(float %x)
  ret float %y
}

;; SPV_EXT_float8 Float8E4M3EXT
declare spir_func half @_Z36__builtin_spirv_ConvertE4M3ToFP16EXTc(i8)
define spir_func half @f(i8 %x) {
  %y = call spir_func half @_Z36__builtin_spirv_ConvertE4M3ToFP16EXTc(i8 %x)
  ret half %y
}

;; SPV_EXT_optnone OptNoneEXT
define spir_func void @f() noinline optnone {
  ret void
}

;; SPV_EXT_relaxed_printf_string_address_space printf
declare spir_func i32 @_Z18__spirv_ocl_printfPU3AS1cz(ptr addrspace(1), ...)
define spir_kernel void @f(ptr addrspace(1) %format) {
  %n = call spir_func i32 (ptr addrspace(1), ...) @_Z18__spirv_ocl_printfPU3AS1cz(ptr addrspace(1) %format)
  ret void
}

;; SPV_EXT_shader_atomic_float_add OpAtomicFAddEXT
define spir_kernel void @f(ptr addrspace(1) %p) {
  %old = atomicrmw fadd ptr addrspace(1) %p, float 1.0 monotonic
  ret void
}

;; SPV_EXT_shader_atomic_float_min_max OpAtomicFMaxEXT
define spir_kernel void @f(ptr addrspace(1) %p) {
  %old = atomicrmw fmax ptr addrspace(1) %p, float 1.0 monotonic
  ret void
}

;; SPV_ALTERA_arbitrary_precision_integers ArbitraryPrecisionIntegersALTERA
define spir_func i13 @f(i13 %x) {
  %y = add i13 %x, 1
  ret i13 %y
}

;; SPV_ALTERA_fpga_cluster_attributes StallEnableALTERA
define spir_kernel void @f() !stall_enable !0 {
  ret void
}
!0 = !{i32 1}

;; SPV_ALTERA_fpga_memory_attributes NumbanksALTERA
@text = private constant [13 x i8] c"{numbanks:4}\00", section "llvm.metadata"
define spir_kernel void @f() {
  %v = alloca i32
  call void @llvm.var.annotation.p0.p0(ptr %v, ptr @text, ptr undef, i32 0, ptr null)
  ret void
}

;; SPV_ALTERA_usm_storage_classes DeviceOnlyALTERA
define spir_kernel void @f(ptr addrspace(5) %p) {
  store i32 1, ptr addrspace(5) %p
  ret void
}

;; SPV_INTEL_cache_controls CacheControlLoadINTEL
define spir_func i32 @f(ptr addrspace(1) %p) {
  %q = getelementptr i32, ptr addrspace(1) %p, i64 1, !spirv.Decorations !0
  %x = load i32, ptr addrspace(1) %q
  ret i32 %x
}
!0 = !{!1}
!1 = !{i32 6442, i32 0, i32 1}

;; SPV_INTEL_function_pointers OpFunctionPointerCallINTEL
define spir_func void @f(ptr %callee) {
  call spir_func void %callee()
  ret void
}

;; SPV_INTEL_inline_assembly OpAsmCallINTEL
define spir_kernel void @f() {
  call void asm sideeffect "nop", ""()
  ret void
}

;; SPV_INTEL_kernel_attributes MaxWorkDimINTEL
define spir_kernel void @f() !max_global_work_dim !0 {
  ret void
}
!0 = !{i32 1}

;; SPV_INTEL_masked_gather_scatter OpMaskedGatherINTEL
define spir_func void @f(ptr addrspace(1) %p, <4 x i32> %at, <4 x i1> %on) {
  %each = getelementptr float, ptr addrspace(1) %p, <4 x i32> %at
  %x = call <4 x float> @llvm.masked.gather.v4f32.v4p1(<4 x ptr addrspace(1)> align 4 %each, <4 x i1> %on, <4 x float> zeroinitializer)
  call void @llvm.masked.scatter.v4f32.v4p1(<4 x float> %x, <4 x ptr addrspace(1)> align 4 %each, <4 x i1> splat (i1 true))
  ret void
}

;; SPV_INTEL_memory_access_aliasing OpAliasScopeDeclINTEL
define spir_func i32 @f(ptr addrspace(1) %p) {
  %x = load i32, ptr addrspace(1) %p, !alias.scope !0
  ret i32 %x
}
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}

;; SPV_INTEL_split_barrier OpControlBarrierArriveINTEL
declare spir_func void @_Z31intel_work_group_barrier_arrivej(i32)
define spir_kernel void @f() {
  call spir_func void @_Z31intel_work_group_barrier_arrivej(i32 1)
  ret void
}

;; SPV_INTEL_subgroups OpSubgroupShuffleINTEL
declare spir_func i32 @_Z23intel_sub_group_shuffleij(i32, i32)
define spir_func i32 @f(i32 %x) {
  %y = call spir_func i32 @_Z23intel_sub_group_shuffleij(i32 %x, i32 1)
  ret i32 %y
}

;; SPV_INTEL_variable_length_array OpVariableLengthArrayINTEL
define spir_func void @f(i32 %n) {
  %a = alloca i32, i32 %n
  store volatile i32 1, ptr %a
  ret void
}

;; SPV_INTEL_vector_compute VectorComputeFunctionINTEL
define spir_func void @f() "VCFunction" {
  ret void
}
