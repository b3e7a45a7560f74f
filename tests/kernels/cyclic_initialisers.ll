; Initialisers that lead back to themselves, in a constant and in variables.
; needs: cl_khr_int64_base_atomics
; input: 0
; output: 5 1 2
target triple = "spir64"

%node = type { ptr addrspace(1), i32 }
@own = internal addrspace(1) constant %node { ptr addrspace(1) @own, i32 5 }
@ping = internal addrspace(1) global %node { ptr addrspace(1) @pong, i32 1 }
@pong = internal addrspace(1) constant %node { ptr addrspace(1) @ping, i32 2 }

define internal spir_func i32 @two_on(ptr addrspace(1) %start) {
  %next = load ptr addrspace(1), ptr addrspace(1) %start
  %after = load ptr addrspace(1), ptr addrspace(1) %next
  %field = getelementptr %node, ptr addrspace(1) %after, i32 0, i32 1
  %value = load i32, ptr addrspace(1) %field
  ret i32 %value
}

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %a = call spir_func i32 @two_on(ptr addrspace(1) @own)
  store i32 %a, ptr addrspace(1) %out
  %b = call spir_func i32 @two_on(ptr addrspace(1) @ping)
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %b, ptr addrspace(1) %second
  %c = call spir_func i32 @two_on(ptr addrspace(1) @pong)
  %third = getelementptr i32, ptr addrspace(1) %out, i32 2
  store i32 %c, ptr addrspace(1) %third
  ret void
}
