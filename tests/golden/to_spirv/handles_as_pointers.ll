; LLVM 15 and 16 pass images as plain pointers. Only metadata and mangled names tell what they are.
target triple = "spir64"

declare spir_func i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1))

define spir_func i32 @width(ptr addrspace(1) %image) {
  %slot = alloca ptr addrspace(1)
  store ptr addrspace(1) %image, ptr %slot
  %copy = load ptr addrspace(1), ptr %slot
  %width = call spir_func i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1) %copy)
  ret i32 %width
}
