; A byte is updated through its word, in a loop that keeps the scope and the ordering.
target triple = "spir64"

define spir_func i8 @count(ptr addrspace(3) %counter) {
  %old = atomicrmw add ptr addrspace(3) %counter, i8 1 syncscope("workgroup") acq_rel
  ret i8 %old
}
