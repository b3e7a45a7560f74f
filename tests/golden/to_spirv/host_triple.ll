; Only the pointer that has two origins is generic. The table is constant, and the panic returns.
target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@table = private constant [2 x i32] [i32 3, i32 4]
@lookup = alias void (ptr, i64, i1), ptr @inner

define private void @inner(ptr %out, i64 %index, i1 %keep) personality ptr @personality {
entry:
  %own = alloca i32
  %fits = icmp ult i64 %index, 2
  br i1 %fits, label %read, label %fail
read:
  %at = getelementptr i32, ptr @table, i64 %index
  %value = load i32, ptr %at
  %to = select i1 %keep, ptr %out, ptr %own
  store i32 %value, ptr %to
  ret void
fail:
  call void @panic()
  unreachable
}

define internal void @unreached() {
  call void asm "nop", ""()
  ret void
}

declare void @panic() noreturn
declare i32 @personality(...)
