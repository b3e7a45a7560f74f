//! Translation between LLVM IR and SPIR-V.

pub mod spirv;
