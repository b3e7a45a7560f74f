; A cycle with two entries, left from a switch in it.
target triple = "spirv-unknown-vulkan1.3-compute"

@state = internal addrspace(3) global i32 poison

define void @main() "hlsl.numthreads"="1,1,1" "hlsl.shader"="compute" {
entry:
  %first = load i32, ptr addrspace(3) @state
  %small = icmp ult i32 %first, 9
  br i1 %small, label %grow, label %shrink

grow:
  %low = phi i32 [ %first, %entry ], [ %half, %shrink ]
  %triple = mul i32 %low, 3
  br label %shrink

shrink:
  %high = phi i32 [ %first, %entry ], [ %triple, %grow ]
  %half = lshr i32 %high, 2
  switch i32 %half, label %grow [ i32 0, label %done
                                  i32 1, label %keep ]

keep:
  store i32 %high, ptr addrspace(3) @state
  br label %done

done:
  ret void
}
