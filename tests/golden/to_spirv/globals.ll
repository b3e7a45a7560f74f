target triple = "spir64"

%struct.Pair = type <{ i8, i32 }>

@pair = addrspace(1) global %struct.Pair <{ i8 1, i32 -1 }>, align 1
@second = internal addrspace(1) constant ptr addrspace(1) getelementptr (%struct.Pair, ptr addrspace(1) @pair, i64 0, i32 1)
@elsewhere = external addrspace(2) constant <2 x float>
@unused = external addrspace(1) global i64

define spir_func <2 x float> @exported() {
  %value = load <2 x float>, ptr addrspace(2) @elsewhere
  %result = call spir_func <2 x float> @imported(<2 x float> %value)
  ret <2 x float> %result
}

declare spir_func <2 x float> @imported(<2 x float>)
