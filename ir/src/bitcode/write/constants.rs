//! The module's block of constants. Each follows those that it is made of.

use smallvec::SmallVec;

use super::Numbering;
use crate::bitcode::codes::{self, block, constant as code, encode_signed};
use crate::bitcode::stream::{BlockWriter, Form, Rest};
use crate::{
    CastOp, ConstantExpr, ConstantKind, Error, Flags, FloatKind, InlineAsm, Op, Result, Type,
    TypeId, Value, limits,
};

const FORMS: &[Form] = &[
    Form { code: code::SET_TYPE, widths: &[6], rest: Rest::None },
    Form { code: code::INT, widths: &[8], rest: Rest::None },
    Form { code: code::STRING, widths: &[], rest: Rest::Bytes },
];

/// A constant, and for inline assembly the type that it is called with.
pub type Entry = (Value, TypeId);

type Words = SmallVec<u64, 4>;

/// Finding constants.
impl Numbering<'_> {
    /// Does nothing for a value that is not a constant.
    #[inline]
    pub fn add_constant(&mut self, value: Value) -> Result<()> {
        match value.as_const() {
            Some(id) if self.constant_numbers[id].is_none() => self.add_new_constant(value, id),
            None if value.as_global().is_some_and(|id| self.module.is_removed(id)) => {
                Err(Error::malformed("a global is used after its removal"))
            }
            _ => Ok(()),
        }
    }

    fn add_new_constant(&mut self, value: Value, id: crate::ConstId) -> Result<()> {
        let constant = self.module.constant(id);
        self.add_type(constant.ty);
        match &constant.kind {
            ConstantKind::Metadata(metadata) => return self.add_metadata(*metadata),
            ConstantKind::Splat(lane) => {
                if let Some(shuffle) = self.scalable_splat(constant.ty, *lane) {
                    self.add_constant(shuffle)?;
                    self.constant_numbers[id] =
                        shuffle.as_const().and_then(|id| self.constant_numbers[id]);
                    return Ok(());
                }
                if self.module.vector_len(constant.ty) > Some(limits::INTEGER_BITS) {
                    let limit = limits::INTEGER_BITS;
                    return Err(Error::limit(format!("a splat has more than {limit} lanes")));
                }
            }
            ConstantKind::Expr(expr) if let Op::Gep { source } = expr.op => self.add_type(source),
            ConstantKind::PtrAuth(operands) => {
                self.require(if operands.len() > 4 { 22 } else { 19 }, "such `ptrauth` constant")?;
                self.ptr_auth_operands(operands)
                    .try_for_each(|operand| self.add_constant(operand))?;
            }
            _ => {}
        }
        if !self.is_plain_data(constant.ty, &constant.kind) {
            constant.kind.operands().try_for_each(|operand| self.add_constant(operand))?;
        }
        self.constant_numbers[id] = Some(self.constants.len() as u32);
        self.constants.push((value, TypeId::VOID));
        Ok(())
    }

    pub fn add_assembly(&mut self, assembly: Value, signature: TypeId) {
        self.add_type(self.module.constant_type(assembly));
        self.assembly.entry((assembly, signature)).or_insert_with(|| {
            self.constants.push((assembly, signature));
            self.constants.len() as u32 - 1
        });
    }

    /// The expression that stands for a splat whose lanes cannot be listed.
    fn scalable_splat(&self, ty: TypeId, lane: Value) -> Option<Value> {
        let module = self.module;
        let Type::Vector { scalable: true, .. } = module.ty(ty) else { return None };
        let (poison, mask) = (module.poison(ty), module.zero(module.with_scalar(ty, TypeId::I32)));
        let operands = [poison, lane, module.zero(TypeId::I64)];
        let first = module.const_expr(ty, Op::InsertElement, Flags::empty(), &operands);
        Some(module.const_expr(ty, Op::ShuffleVector, Flags::empty(), &[first, poison, mask]))
    }

    /// With the zeroes that text may leave out.
    fn ptr_auth_operands(&self, given: &[Value]) -> impl Iterator<Item = Value> + use<> {
        let zeroes =
            [TypeId::PTR, TypeId::I32, TypeId::I64, TypeId::PTR].into_iter().skip(given.len());
        let all = given.iter().copied().chain(zeroes.map(|ty| self.module.zero(ty)));
        all.collect::<SmallVec<Value, 5>>().into_iter()
    }

    /// Whether this is an array or a vector that is written as a list of numbers.
    fn is_plain_data(&self, ty: TypeId, kind: &ConstantKind) -> bool {
        let module = self.module;
        let (Type::Array { element, .. } | Type::Vector { element, .. }) = *module.ty(ty) else {
            return false;
        };
        let is_plain = match module.ty(element) {
            Type::Int(8 | 16 | 32 | 64) => true,
            Type::Float(kind) => kind.bits() <= 64,
            _ => false,
        };
        is_plain
            && matches!(kind, ConstantKind::Aggregate(_) | ConstantKind::Splat(_))
            && kind.operands().all(|member| module.as_bits(member).is_some())
    }
}

/// Writing constants.
impl Numbering<'_> {
    /// The words of an integer, at least one, each as a signed number.
    pub fn integer_words(&self, value: Value) -> Words {
        let module = self.module;
        match module.constant_kind(value) {
            Some(ConstantKind::WideBits(words)) if !words.is_empty() => {
                words.iter().map(|&word| encode_signed(word as i64)).collect()
            }
            Some(&ConstantKind::Bits(bits)) => {
                let unused =
                    64 - module.bit_size(module.constant_type(value)).unwrap_or(64).min(64);
                [encode_signed((bits << unused) as i64 >> unused)].into()
            }
            _ => [0].into(),
        }
    }

    pub fn constant_block(&self) -> Result<BlockWriter> {
        let mut out = BlockWriter::with_own_forms(block::CONSTANTS, FORMS);
        let (mut current_type, mut operands) = (None, Vec::new());
        for &(value, signature) in &self.constants {
            let Some(constant) = value.as_const().map(|id| self.module.constant(id)) else {
                continue;
            };
            if current_type.replace(constant.ty) != Some(constant.ty) {
                out.record(code::SET_TYPE, &[self.ty(constant.ty)]);
            }
            operands.clear();
            match &constant.kind {
                ConstantKind::Bytes(bytes) => out.record_with_bytes(code::STRING, &[], bytes),
                ConstantKind::InlineAsm(assembly) => {
                    self.push_assembly(assembly, signature, &mut operands);
                    out.record(code::ASM, &operands);
                }
                kind => {
                    let code = self.push_constant(value, constant.ty, kind, &mut operands)?;
                    out.record(code, &operands);
                }
            }
        }
        Ok(out)
    }

    fn push_assembly(&self, assembly: &InlineAsm, signature: TypeId, operands: &mut Vec<u64>) {
        let InlineAsm { side_effects, align_stack, intel_dialect, can_unwind, .. } = *assembly;
        let flags = [can_unwind, intel_dialect, align_stack, side_effects];
        operands.extend([
            self.ty(signature),
            flags.iter().fold(0, |bits, &set| bits << 1 | u64::from(set)),
        ]);
        for text in [assembly.text, assembly.constraints].map(|text| self.module.bytes(text)) {
            operands.push(text.len() as u64);
            operands.extend(text.iter().map(|&byte| u64::from(byte)));
        }
    }

    fn typed(&self, value: Value) -> [u64; 2] {
        [self.ty(self.module.constant_type(value)), self.value(value)]
    }

    /// Returns the record's code.
    fn push_constant(
        &self,
        value: Value,
        ty: TypeId,
        kind: &ConstantKind,
        operands: &mut Vec<u64>,
    ) -> Result<u32> {
        let module = self.module;
        let mut put = |code, numbers: &[u64]| {
            operands.extend(numbers);
            code
        };
        Ok(match kind {
            ConstantKind::Undef => code::UNDEF,
            ConstantKind::Poison => code::POISON,
            _ if module.is_zero(value) => code::ZERO,
            &ConstantKind::Bits(bits) => match module.ty(ty) {
                Type::Float(_) => put(code::FLOAT, &[bits]),
                Type::Byte(_) => put(code::BYTE, &self.integer_words(value)),
                _ => put(code::INT, &self.integer_words(value)),
            },
            ConstantKind::WideBits(words) => {
                let [low, high] = [0, 1].map(|index| words.get(index).copied().unwrap_or(0));
                match module.ty(ty) {
                    Type::Float(FloatKind::X86Fp80) => {
                        put(code::FLOAT, &[high << 48 | low >> 16, low & 0xffff])
                    }
                    Type::Float(_) => put(code::FLOAT, &[low, high]),
                    Type::Byte(_) => put(code::WIDE_BYTE, &self.integer_words(value)),
                    _ => put(code::WIDE_INT, &self.integer_words(value)),
                }
            }
            ConstantKind::Aggregate(_) | ConstantKind::Splat(_) => {
                let is_data = self.is_plain_data(ty, kind);
                operands.extend(kind.operands().map(|member| {
                    if is_data { module.as_bits(member).unwrap_or(0) } else { self.value(member) }
                }));
                if let ConstantKind::Splat(_) = kind {
                    operands.resize(module.vector_len(ty).unwrap_or(1) as usize, operands[0]);
                }
                if is_data { code::DATA } else { code::AGGREGATE }
            }
            ConstantKind::Expr(expr) => self.push_expression(ty, expr, operands)?,
            &ConstantKind::BlockAddress { function, key } => {
                let position = self.block_positions.get(&(function, key)).copied();
                let missing = || {
                    module.blame_global(Error::malformed("a blockaddress names no block"), function)
                };
                let [ty, function] = self.typed(function.into());
                put(code::BLOCK_ADDRESS, &[ty, function, position.ok_or_else(missing)? as u64])
            }
            &ConstantKind::DsoLocalEquivalent(id) => {
                put(code::DSO_LOCAL_EQUIVALENT, &self.typed(id.into()))
            }
            &ConstantKind::NoCfi(id) => put(code::NO_CFI, &self.typed(id.into())),
            ConstantKind::PtrAuth(given) => {
                operands.extend(self.ptr_auth_operands(given).map(|operand| self.value(operand)));
                if given.len() > 4 { code::PTR_AUTH_WITH_SYMBOL } else { code::PTR_AUTH }
            }
            _ => return Err(Error::malformed("metadata is used as a constant")),
        })
    }

    fn push_expression(
        &self,
        ty: TypeId,
        expr: &ConstantExpr,
        operands: &mut Vec<u64>,
    ) -> Result<u32> {
        let (op, value) = (expr.op, |operand| self.value(operand));
        let (code, numbers): (u32, &[u64]) = match (op, &*expr.operands) {
            (Op::Gep { source }, [base, ..]) => {
                operands.push(self.ty(source));
                let code = self.push_gep_flags(expr, *base, operands);
                operands.extend(expr.operands.iter().flat_map(|&operand| self.typed(operand)));
                return Ok(code);
            }
            (Op::Cast(cast), &[operand]) => {
                self.require_cast(cast)?;
                let [ty, operand] = self.typed(operand);
                (code::CAST, &[cast as u64, ty, operand])
            }
            (Op::FNeg, &[operand]) => (code::UNARY, &[0, value(operand)]),
            (Op::Binary(binary), &[left, right]) => {
                let flags = codes::encode_flags(op, expr.flags);
                (code::BINARY, &[codes::encode_binary(binary), value(left), value(right), flags])
            }
            (Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                let [ty, left] = self.typed(left);
                (code::COMPARE, &[ty, left, value(right), codes::encode_predicate(op)])
            }
            (Op::Select, &[condition, then, otherwise]) => {
                (code::SELECT, &[condition, then, otherwise].map(value))
            }
            (Op::ExtractElement, &[vector, index]) => {
                (code::EXTRACT_ELEMENT, &[self.typed(vector), self.typed(index)].concat())
            }
            (Op::InsertElement, &[vector, lane, index]) => {
                (code::INSERT_ELEMENT, &[[vector, lane].map(value), self.typed(index)].concat())
            }
            (Op::ShuffleVector, &[first, second, mask])
                if self.module.constant_type(first) == ty =>
            {
                (code::SHUFFLE, &[first, second, mask].map(value))
            }
            (Op::ShuffleVector, &[first, second, mask]) => {
                (code::RESIZING_SHUFFLE, &[self.typed(first), [second, mask].map(value)].concat())
            }
            _ => {
                return Err(Error::unsupported(format!("bitcode has no constant `{}`", op.name())));
            }
        };
        operands.extend(numbers);
        Ok(code)
    }

    pub fn require_cast(&self, cast: CastOp) -> Result<()> {
        self.require(if cast == CastOp::PtrToAddr { 22 } else { 0 }, "`ptrtoaddr`")
    }

    /// Returns the record's code. Before LLVM 19, all but `inbounds` is dropped, being a hint.
    fn push_gep_flags(&self, expr: &ConstantExpr, base: Value, operands: &mut Vec<u64>) -> u32 {
        if self.llvm < 19 {
            let inbounds = expr.flags.contains(Flags::INBOUNDS);
            return if inbounds { code::INBOUNDS_GEP } else { code::PLAIN_GEP };
        }
        operands.push(codes::encode_flags(expr.op, expr.flags));
        let space = self.module.address_space(self.module.constant_type(base)).unwrap_or(0);
        let bits = self.module.data_layout().pointer_bits(space);
        let Some((start, end)) = expr.in_range.filter(|_| bits <= 64) else { return code::GEP };
        operands.extend([bits.into(), encode_signed(start), encode_signed(end)]);
        code::GEP_WITH_RANGE
    }
}
