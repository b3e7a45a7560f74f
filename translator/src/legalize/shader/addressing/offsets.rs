//! Byte offsets, as a constant and multiples of values that only the running shader knows.

use smallvec::SmallVec;
use spv_ir::{BinaryOp, Body, Builder, CastOp, Flags, InstId, Module, Op, TypeId, Value};

use crate::legalize::expand::BuildMore;

/// Where the varying part of an offset may lead, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Within the arrays that a GEP's own type names.
    #[default]
    Typed,
    /// Forwards, in an array that the constant part points into.
    Forward,
    /// Into some array or vector.
    Indexed,
    Anywhere,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offset {
    pub constant: i64,
    /// Each integer, with the bytes that one of it stands for.
    pub terms: SmallVec<(Value, i64), 2>,
    pub reach: Reach,
}

pub fn gcd(first: i64, second: i64) -> i64 {
    if second == 0 { first.wrapping_abs() } else { gcd(second, first.wrapping_rem(second)) }
}

/// An index as an `i32`, so that a shader needs no 64-bit integers to address memory.
fn as_word(b: &mut Builder, index: Value) -> Value {
    let widened = index
        .as_inst()
        .filter(|&inst| matches!(b.body[inst].op, Op::Cast(CastOp::ZExt | CastOp::SExt)));
    match widened.map(|inst| (b.body[inst].op, b.body.operands(inst)[0])) {
        Some((op, narrow)) => b.resize_to(narrow, 32, op == Op::Cast(CastOp::SExt)),
        None => b.resize_to(index, 32, true),
    }
}

impl Offset {
    /// What a GEP adds to its base.
    pub fn of_gep(module: &Module, body: &Body, inst: InstId) -> Option<Self> {
        let Op::Gep { source: mut ty } = body[inst].op else { return None };
        let mut offset = Self::default();
        module.is_pointer(body[inst].ty).then_some(())?;
        for (depth, &index) in body.operands(inst)[1..].iter().enumerate() {
            if depth > 0 && module.struct_body(ty).is_some() {
                let field = module.as_bits(index)?;
                offset = offset.plus(module.member_offset(ty, field)? as i64);
                ty = module.member_type(ty, field)?;
                continue;
            }
            if depth > 0 {
                ty = module.member_type(ty, 0)?;
            }
            let stride = module.layout_of(ty)?.size as i64;
            let reach = match depth {
                1.. => Reach::Typed,
                // An optimiser turns a choice between members into a choice between numbers.
                0 if stride == 1 => Reach::Anywhere,
                0 if body[inst].flags.contains(Flags::NUW) => Reach::Forward,
                0 => Reach::Indexed,
            };
            offset.add_index(module, index, stride, reach);
        }
        Some(offset)
    }

    pub fn add_index(&mut self, module: &Module, index: Value, stride: i64, reach: Reach) {
        match module.as_signed(index) {
            Some(index) => self.constant = self.constant.wrapping_add(index.wrapping_mul(stride)),
            None if stride == 0 => {}
            None => {
                self.terms.push((index, stride));
                self.reach = self.reach.max(reach);
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        let goes_back = other.constant < 0 && !self.terms.is_empty();
        self.constant = self.constant.wrapping_add(other.constant);
        self.terms.extend_from_slice_copy(&other.terms);
        self.reach =
            self.reach.max(if goes_back { other.reach.max(Reach::Indexed) } else { other.reach });
    }

    pub fn plus(&self, bytes: i64) -> Self {
        Self { constant: self.constant.wrapping_add(bytes), ..self.clone() }
    }

    pub fn fixed(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The offset varies by multiples of this, which is zero if it is fixed.
    pub fn step(&self) -> i64 {
        self.terms.iter().fold(0, |step, &(_, stride)| gcd(step, stride))
    }

    /// How many whole units this is, as an `i32`. The unit must divide [`Offset::step`].
    pub fn count(&self, b: &mut Builder, unit: i64) -> Value {
        let constant = self.constant.div_euclid(unit);
        let mut sum = None;
        for &(index, stride) in &self.terms {
            let index = as_word(b, index);
            let term = b.with_number(BinaryOp::Mul, index, (stride / unit) as u64);
            sum = Some(sum.map_or(term, |sum| b.add(sum, term)));
        }
        match sum {
            Some(sum) => b.with_number(BinaryOp::Add, sum, constant as u64),
            None => b.module.const_int(TypeId::I32, constant),
        }
    }

    /// The same offset, given that it is a multiple of `unit`.
    pub fn aligned(&self, b: &mut Builder, unit: i64) -> Self {
        if self.step() % unit == 0 {
            return self.clone();
        }
        let bytes = self.count(b, 1);
        let units = b.with_number(BinaryOp::LShr, bytes, unit.ilog2().into());
        Self { constant: 0, terms: [(units, unit)].into_iter().collect(), reach: Reach::Anywhere }
    }
}
