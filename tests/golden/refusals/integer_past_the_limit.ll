target triple = "spir64"

define spir_kernel void @square(ptr addrspace(1) %number) {
  %value = load i5000, ptr addrspace(1) %number
  %square = mul i5000 %value, %value
  store i5000 %square, ptr addrspace(1) %number
  ret void
}
