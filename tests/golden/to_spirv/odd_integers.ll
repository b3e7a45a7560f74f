; An i24 touches three bytes and stays masked. An i65 is two words.
target triple = "spir64"

define spir_func i65 @sum(ptr addrspace(1) %pixels, i65 %total) {
  %second = getelementptr i24, ptr addrspace(1) %pixels, i64 1
  %pixel = load i24, ptr addrspace(1) %second, align 4
  %halved = ashr i24 %pixel, 1
  store i24 %halved, ptr addrspace(1) %second, align 4
  %wide = zext i24 %halved to i65
  %new = add i65 %total, %wide
  ret i65 %new
}
