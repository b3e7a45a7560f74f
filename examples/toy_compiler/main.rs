//! A tiny compiler that builds IR through our API, and tests its output with snapshots.
//!
//! Its language is a formula in reverse Polish notation, which each work-item applies to its own
//! float `x` in a buffer: `cargo run --example toy_compiler "x x * 1 +" > square.spv`.

use std::io::Write;

use spv_translate::ir::{
    Align, AttrListId, BinaryOp, Body, Builder, CallingConv, Flags, Function, Global, GlobalId,
    GlobalKind, Module, Position, TypeId, Value,
};
use spv_translate::{Error, Options, Result};

const GLOBAL_MEMORY: u32 = 1;

fn declare(module: &mut Module, name: &str, ty: TypeId, convention: CallingConv) -> GlobalId {
    let function = GlobalKind::Function(Function::new(convention, AttrListId::EMPTY));
    module.add_global(Global::new(module.symbol(name), ty, function))
}

fn compile(formula: &str) -> Result<Module> {
    let mut module = Module::new();
    module.triple = "spir64".into();
    let parameters = [module.pointer_type(GLOBAL_MEMORY)];
    let ty = module.function_type(TypeId::I64, &[TypeId::I32], false);
    let global_id = declare(&mut module, "_Z13get_global_idj", ty, CallingConv::SPIR_FUNC);
    let ty = module.function_type(TypeId::VOID, &parameters, false);
    let kernel = declare(&mut module, "apply", ty, CallingConv::SPIR_KERNEL);

    let mut body = Body::new(&parameters);
    let (entry, buffer) = (body.add_block(), Value::param(0));
    body.set_name(buffer, b"buffer");
    let mut b = Builder::new(&module, &mut body, Position::End(entry));
    let item = b.call(global_id, &[module.const_i32(0)]).into();
    let place = b.gep(TypeId::FLOAT, buffer, &[item], Flags::empty());
    let x = b.load(TypeId::FLOAT, place, Align::from_bytes(4));
    b.body.set_name(x, b"x");
    let result = evaluate(&mut b, formula, x)?;
    b.store(result, place, Align::from_bytes(4));
    b.ret(None);
    module.set_body(kernel, body);
    Ok(module)
}

fn evaluate(b: &mut Builder, formula: &str, x: Value) -> Result<Value> {
    let operators = [("+", BinaryOp::FAdd), ("-", BinaryOp::FSub), ("*", BinaryOp::FMul)];
    let mut stack = Vec::new();
    for word in formula.split_whitespace() {
        let value = match operators.iter().find(|(sign, _)| *sign == word) {
            Some(&(_, op)) => stack.pop().zip(stack.pop()).map(|(r, l)| b.binary(op, l, r)),
            None if word == "x" => Some(x),
            None => (word.parse::<f32>().ok())
                .and_then(|number| b.module.const_float(TypeId::FLOAT, number.into())),
        };
        stack.push(value.ok_or_else(|| Error::malformed(format!("`{word}` makes no sense here")))?);
    }
    match stack[..] {
        [result] => Ok(result),
        _ => Err(Error::malformed("a formula must leave one value")),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let formula = std::env::args().nth(1).ok_or("usage: toy_compiler FORMULA")?;
    let spirv = spv_translate::module_to_spirv(compile(&formula)?, &Options::default())?;
    Ok(std::io::stdout().write_all(&spirv)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(formula: &str) -> String {
        let ir = spv_translate::ir::text::print(&compile(formula).unwrap(), Default::default());
        spv_translate::round_trip(&ir.unwrap().concat(), &Options::default()).unwrap()
    }

    #[test]
    fn square_plus_one() {
        insta::assert_snapshot!(round_trip("x x * 1 +"));
    }

    #[test]
    fn a_new_operation_leaves_the_other_lines_alone() {
        let (before, after) = (round_trip("x x * 1 +"), round_trip("x 3 - x * 1 +"));
        let changed: Vec<_> = before.lines().filter(|line| !after.contains(line)).collect();
        // In each language, the product has a new operand.
        assert_eq!(changed.len(), 2, "{changed:#?}");
    }
}
