//! Constants and the names of globals.

use num_bigint::BigUint;

use super::Writer;
use crate::limits::LITERAL_DIGITS;
use crate::text::float;
use crate::{
    ConstId, Constant, ConstantExpr, ConstantKind, FloatKind, GlobalId, InlineAsm, Op, Type,
    TypeId, Value, ValueKind,
};

/// A splat of more lanes than this is never written out lane by lane.
const LISTED_LANES: u32 = 1 << 12;

/// False for nearly all numbers that seven decimal digits cannot hold. Printing those to find out
/// takes far longer.
fn may_be_short(value: f64) -> bool {
    if !(1e-200..1e200).contains(&value.abs()) {
        return value.is_finite();
    }
    // A power of ten that leaves seven or eight digits before the point.
    let twos = (value.abs().to_bits() >> 52) as i32 - 1023;
    let scaled = value.abs() * 10f64.powi(6 - (twos * 30_103).div_euclid(100_000));
    (scaled - (scaled + 0.5) as u64 as f64).abs() < 1e-4
}

impl Writer<'_> {
    pub fn global_name(&mut self, id: GlobalId) -> &mut Self {
        if self.module.is_removed(id) {
            self.malformed("a global is used after its removal");
        }
        let (name, number) = (self.module.global_name(id), self.numbering.global_numbers[id]);
        self.put("@").label(name, number)
    }

    pub fn typed_constant(&mut self, value: Value) -> &mut Self {
        self.ty(self.module.constant_type(value)).put(" ").constant(value)
    }

    fn typed_constants(&mut self, values: &[Value]) -> &mut Self {
        self.separated(", ", values, |writer, &value| match value.as_index() {
            Some(index) => _ = writer.number(index),
            None => _ = writer.typed_constant(value),
        })
    }

    pub fn constant(&mut self, value: Value) -> &mut Self {
        match value.kind() {
            ValueKind::Const(id) => self.listed_constant(id, self.module.constant(id)),
            ValueKind::Global(id) => self.global_name(id),
            _ => {
                self.malformed("a constant holds a value of some function");
                self
            }
        }
    }

    /// Floats and vectors take long to spell and often recur, so their text is kept.
    #[inline]
    pub fn listed_constant(&mut self, id: ConstId, constant: &Constant) -> &mut Self {
        if let (TypeId::I32, &ConstantKind::Bits(bits)) = (constant.ty, &constant.kind) {
            return self.number(bits as i32);
        }
        if let Some(known) = self.spelled.get(&id) {
            self.out.extend_from_within(known.clone());
        } else {
            let (start, end) = (self.out.len(), self.constant_data(constant).out.len());
            self.spelled.insert(id, start..end);
        }
        self
    }

    fn constant_data(&mut self, constant: &Constant) -> &mut Self {
        let (module, ty) = (self.module, constant.ty);
        match (&constant.kind, module.ty(ty)) {
            (&ConstantKind::Bits(bit), Type::Int(1)) => {
                self.put(if bit == 0 { "false" } else { "true" })
            }
            (&ConstantKind::Bits(bits), &(Type::Int(width) | Type::Byte(width))) => {
                let unused = 64u32.saturating_sub(width);
                self.number((bits << unused) as i64 >> unused)
            }
            (&ConstantKind::Bits(bits), &Type::Float(kind)) => self.float(kind, bits.into()),
            (ConstantKind::WideBits(words), &Type::Float(kind)) => {
                let bits = words.iter().rev().fold(0, |high, &word| high << 64 | u128::from(word));
                self.float(kind, bits)
            }
            (ConstantKind::WideBits(words), &(Type::Int(width) | Type::Byte(width))) => {
                self.wide_integer(words, width, true)
            }
            (ConstantKind::Bits(_) | ConstantKind::WideBits(_), _) => {
                self.malformed("a number has a type that is no integer or float");
                self
            }
            (ConstantKind::Zero, Type::Pointer(_)) => self.put("null"),
            (ConstantKind::Zero, Type::Token) => self.put("none"),
            (ConstantKind::Zero, _) => self.put("zeroinitializer"),
            (ConstantKind::Undef, _) => self.put("undef"),
            (ConstantKind::Poison, _) => self.put("poison"),
            (ConstantKind::Bytes(bytes), _) => self.put("c").string(bytes),
            (ConstantKind::Aggregate(members), Type::Array { .. }) => {
                self.put("[").typed_constants(members).put("]")
            }
            (ConstantKind::Aggregate(members), Type::Vector { .. }) => {
                self.put("<").typed_constants(members).put(">")
            }
            (ConstantKind::Aggregate(members), _) => {
                let packed = module.struct_body(ty).is_some_and(|body| body.packed);
                self.braced(packed, !members.is_empty(), |it| _ = it.typed_constants(members))
            }
            (&ConstantKind::Splat(lane), _) => self.splat(ty, lane),
            (ConstantKind::Expr(expr), _) => self.expression(ty, expr),
            (&ConstantKind::BlockAddress { function, key }, _) => {
                let Some((label, name)) = self.numbering.block_labels.get(&(function, key)) else {
                    // This is what LLVM makes of the address of a block that is gone.
                    return self.put("inttoptr (i32 1 to ").ty(ty).put(")");
                };
                self.put("blockaddress(")
                    .global_name(function)
                    .put(", %")
                    .label(name, *label)
                    .put(")")
            }
            (&ConstantKind::DsoLocalEquivalent(id), _) => {
                self.put("dso_local_equivalent ").global_name(id)
            }
            (&ConstantKind::NoCfi(id), _) => self.put("no_cfi ").global_name(id),
            (ConstantKind::PtrAuth(operands), _) => {
                let used = operands.iter().rposition(|&operand| !module.is_zero(operand));
                let operands =
                    &operands[..operands.len().min(used.map_or(2, |last| last.max(1) + 1))];
                self.require(if operands.len() > 4 { 22 } else { 19 }, "ptrauth");
                self.put("ptrauth (").typed_constants(operands).put(")")
            }
            (ConstantKind::InlineAsm(asm), _) => self.inline_asm(asm),
            (&ConstantKind::Metadata(md), _) => self.metadata(md),
        }
    }

    pub fn wide_integer(&mut self, words: &[u64], width: u32, signed: bool) -> &mut Self {
        let halves = words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]);
        let mut size = BigUint::new(halves.collect());
        let negative = signed && size.bits() == u64::from(width);
        if negative {
            size = (BigUint::from(1_u8) << width) - size;
        }
        if size.bits() <= 3 * LITERAL_DIGITS as u64 {
            return self.put_if(negative, "-").put(size.to_string());
        }
        self.put("u0x")
            .separated("", words.iter().rev(), |it, word| _ = it.hexadecimal((*word).into(), 16))
    }

    /// In decimal if six places hold it exactly, as LLVM does.
    fn float(&mut self, kind: FloatKind, bits: u128) -> &mut Self {
        let digits = kind.bits() as usize / 4;
        let letter = float::old_letter(kind);
        let double = if letter.is_none() { float::to_double(kind, bits as u64) } else { u64::MAX };
        let value = f64::from_bits(double);
        if may_be_short(value)
            && let text = format!("{value:.6e}")
            && text.parse() == Ok(value)
            && let Some((significand, exponent)) = text.split_once('e')
        {
            let size = exponent.trim_start_matches('-');
            self.put(significand).put(if size == exponent { "e+" } else { "e-" });
            return self.put_if(size.len() < 2, "0").put(size);
        }
        match letter {
            _ if self.version >= 23 => self.put("f0x").hexadecimal(bits, digits),
            Some(letter) => self
                .put([b'0', b'x', letter as u8])
                .hexadecimal(float::old_order(kind, bits), digits),
            None => self.put("0x").hexadecimal(double.into(), 16),
        }
    }

    fn splat(&mut self, ty: TypeId, lane: Value) -> &mut Self {
        let module = self.module;
        let listed = match *module.ty(ty) {
            Type::Vector { len: len @ ..=LISTED_LANES, scalable: false, .. } => Some(len),
            _ => None,
        };
        match listed {
            Some(len) if self.version < 20 || module.as_bits(lane).is_none() => {
                self.put("<").separated(", ", 0..len, |it, _| _ = it.typed_constant(lane)).put(">")
            }
            _ if self.version >= 18 => self.put("splat (").typed_constant(lane).put(")"),
            _ => {
                self.put("shufflevector (").ty(ty).put(" insertelement (").ty(ty).put(" poison, ");
                self.typed_constant(lane).put(", i32 0), ").ty(ty).put(" poison, ");
                self.ty(module.with_scalar(ty, TypeId::I32)).put(" zeroinitializer)")
            }
        }
    }

    fn expression(&mut self, ty: TypeId, expr: &ConstantExpr) -> &mut Self {
        self.put(expr.op.name()).flags(expr.flags).predicate(expr.op);
        if let Some((start, end)) = expr.in_range.filter(|_| self.version >= 19) {
            self.put(" inrange(").number(start).put(", ").number(end).put(")");
        }
        self.put(" (");
        if let Op::Gep { source } = expr.op {
            self.ty(source).put(", ");
        }
        self.typed_constants(&expr.operands);
        if let Op::Cast(_) = expr.op {
            self.put(" to ").ty(ty);
        }
        self.put(")")
    }

    fn inline_asm(&mut self, asm: &InlineAsm) -> &mut Self {
        let module = self.module;
        self.put("asm ")
            .put_if(asm.side_effects, "sideeffect ")
            .put_if(asm.align_stack, "alignstack ");
        self.put_if(asm.intel_dialect, "inteldialect ").put_if(asm.can_unwind, "unwind ");
        self.string(module.bytes(asm.text)).put(", ").string(module.bytes(asm.constraints))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_number_of_seven_digits_is_taken_for_a_longer_one() {
        for exponent in -330..302 {
            for digits in (1_000_000..10_000_000).step_by(99_991).chain([9_999_999]) {
                let value: f64 = format!("-{digits}e{exponent}").parse().unwrap();
                assert!(super::may_be_short(value), "{value:e}");
            }
        }
        assert!(!super::may_be_short(0.1f32.into()));
    }
}
