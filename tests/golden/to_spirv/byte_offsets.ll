; A constant offset in bytes counts in what is pointed to, if it is a whole number of those.
target triple = "spir64"

define spir_kernel void @offsets(ptr addrspace(1) %words, i64 %unknown) {
  %doubles = alloca [2 x [3 x double]]
  store i32 0, ptr addrspace(1) %words
  %third = getelementptr inbounds i8, ptr addrspace(1) %words, i64 12
  store i32 1, ptr addrspace(1) %third
  %first = getelementptr i8, ptr addrspace(1) %third, i32 -8
  store i32 2, ptr addrspace(1) %first
  %between = getelementptr i8, ptr addrspace(1) %words, i64 6
  store i32 3, ptr addrspace(1) %between, align 2
  %anywhere = getelementptr i8, ptr addrspace(1) %words, i64 %unknown
  store i32 4, ptr addrspace(1) %anywhere
  %last = getelementptr inbounds i8, ptr %doubles, i64 40
  store double 5.0, ptr %last
  ret void
}
