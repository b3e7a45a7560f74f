//! What a SPIR-V module declares, in llvm-spirv's words, since its callers parse them.

use spv_translator::spirv::grammar::{OperandKind, enumerant_name};
use spv_translator::spirv::spec::Op;
use spv_translator::spirv::{Module, split_string};

pub fn spec_constants(module: &Module) -> String {
    let constants = module.spec_constants();
    let count = constants.len();
    let mut text = format!("Number of scalar specialization constants in the module = {count}\n");
    for constant in constants {
        let (id, size, ty) = (constant.id, constant.size_in_bytes(), constant.type_name());
        text += &format!("Spec const id = {id}, size in bytes = {size}, type = {ty}\n");
    }
    text
}

pub fn declarations(module: &Module) -> String {
    let all = |op| module.top_level().filter(move |it| it.is(op)).map(|it| it.arguments());
    let mut text = format!("SPIR-V module report:\n Version: {}\n", module.header.version);
    if let Some(&[addressing, memory]) = all(Op::MemoryModel).next() {
        let memory = enumerant_name(OperandKind::MemoryModel, memory);
        let addressing = enumerant_name(OperandKind::AddressingModel, addressing);
        text += &format!(" Memory model: {memory}\n Addressing model: {addressing}\n");
    }
    let strings = |op| -> Vec<String> {
        all(op).filter_map(split_string).map(|it| it.0.escape_ascii().to_string()).collect()
    };
    let capabilities =
        all(Op::Capability).flatten().map(|&value| enumerant_name(OperandKind::Capability, value));
    let lists = [
        ("capabilities", "Capability", capabilities.collect()),
        ("extensions", "Extension", strings(Op::Extension)),
        ("extended instruction sets", "Extended Instruction Set", strings(Op::ExtInstImport)),
    ];
    for (plural, singular, names) in lists {
        text += &format!(" Number of {plural}: {}\n", names.len());
        text.extend(names.iter().map(|name| format!("  {singular}: {name}\n")));
    }
    text
}
