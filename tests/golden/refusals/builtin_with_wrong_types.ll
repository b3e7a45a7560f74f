target triple = "spir64"

define spir_func float @f(float %x) {
  %y = call spir_func float @_Z3powf(float %x)
  ret float %y
}

declare spir_func float @_Z3powf(float)
