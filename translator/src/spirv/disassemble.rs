//! Writes a module as assembly that `spirv-as` reads back.

use std::fmt;

use spv_ir::Result;

use super::grammar::{self, Enumerants, OperandKind};
use super::naming::Names;
use super::spec::Op;
use super::{Entry, Id, Module, Operand, Type, split_string};

impl Module {
    /// Bytes, since strings in a module need not be UTF-8.
    pub fn disassemble(&self) -> Result<Vec<u8>> {
        let names = Names::of(self);
        let mut text = format!("; SPIR-V\n; Version: {}\n", self.header.version).into_bytes();
        for entry in self.entries() {
            let indent = match entry.parent() {
                None if entry.is(Op::Function) => "\n",
                Some(_) if !entry.is(Op::Label) && !entry.is(Op::FunctionEnd) => "  ",
                _ => "",
            };
            text.extend(indent.bytes());
            Line { text: &mut text, names: Some(&names), entry }.write(&entry.operands()?);
            text.push(b'\n');
        }
        Ok(text)
    }
}

/// One instruction with its ids as numbers, for messages.
impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let raw =
            || self.arguments().chunks(1).map(|words| Operand { kind: None, words }).collect();
        let mut text = Vec::new();
        Line { text: &mut text, names: None, entry: *self }
            .write(&self.operands().unwrap_or_else(|_| raw()));
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

struct Line<'a> {
    text: &'a mut Vec<u8>,
    names: Option<&'a Names>,
    entry: Entry<'a>,
}

impl Line<'_> {
    fn put(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    fn put_number(&mut self, prefix: &str, number: u32) {
        self.put(prefix);
        self.put(itoa::Buffer::new().format(number));
    }

    fn put_id(&mut self, id: Id) {
        match self.names.and_then(|names| names.get(id)) {
            Some(name) => {
                self.put("%");
                self.put(name);
            }
            None => self.put_number("%", id),
        }
    }

    fn write(mut self, operands: &[Operand]) {
        if let Some(result) = self.entry.result() {
            self.put_id(result);
            self.put(" = ");
        }
        match self.entry.info() {
            Some(info) => {
                self.put("Op");
                self.put(info.name());
            }
            None => self.put_number("!", self.entry.words()[0]),
        }
        if let Some(ty) = self.entry.result_type() {
            self.put(" ");
            self.put_id(ty);
        }
        for operand in operands {
            self.put(" ");
            self.operand(operand);
        }
    }

    fn operand(&mut self, operand: &Operand) {
        let word = operand.words[0];
        match operand.kind {
            None => self.put_number("!", word),
            Some(_) if operand.is_id() => self.put_id(word),
            Some(OperandKind::LiteralString) => {
                self.put("\"");
                for byte in split_string(operand.words).unwrap_or_default().0 {
                    self.text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
                    self.text.push(byte);
                }
                self.put("\"");
            }
            Some(OperandKind::LiteralContextDependentNumber) => {
                self.put(&number(self.entry.literal_type(), operand.words))
            }
            Some(OperandKind::LiteralFloat) => self.put(&float(32, word.into())),
            Some(OperandKind::LiteralExtInstInteger) => {
                match self.entry.extended_set().and_then(|set| set.find(word)) {
                    Some(instruction) => self.put(instruction.opname),
                    None => self.put_number("", word),
                }
            }
            Some(OperandKind::LiteralSpecConstantOpInteger) => {
                match u16::try_from(word).ok().and_then(grammar::opcode) {
                    Some(info) => self.put(info.name()),
                    None => self.put_number("!", word),
                }
            }
            Some(kind) => match Enumerants::of(kind) {
                Some(enumerants) => {
                    for (place, part) in enumerants.parts(word).flatten().enumerate() {
                        self.put(if place == 0 { "" } else { "|" });
                        self.put(part.name());
                    }
                }
                None => self.put_number("", word),
            },
        }
    }
}

/// A literal of this type. What assembly has no spelling for is given word by word.
pub(super) fn number(ty: Option<Type>, words: &[u32]) -> String {
    let bits = words.iter().rev().fold(0_u64, |bits, &word| bits << 32 | u64::from(word));
    match ty.map(|ty| (ty, ty.op(), ty.arguments())) {
        Some((_, Some(Op::TypeFloat), &[width @ (16 | 32 | 64)])) => float(width, bits),
        Some((ty, Some(Op::TypeInt), &[width @ 1..=64, _])) if ty.is_signed() => {
            ((bits << (64 - width)) as i64 >> (64 - width)).to_string()
        }
        Some((_, Some(Op::TypeInt), &[width @ 1..=64, _]))
            if bits.checked_shr(width).unwrap_or(0) == 0 =>
        {
            bits.to_string()
        }
        _ => words.iter().map(|word| format!("!{word}")).collect::<Vec<_>>().join(" "),
    }
}

/// Decimal where that reads back exactly, and otherwise a hexadecimal float, which can also
/// spell infinities and each NaN.
fn float(width: u32, bits: u64) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    let fraction_bits = match width {
        32 if single.is_normal() || single == 0.0 => return format!("{single:?}"),
        64 if double.is_normal() || double == 0.0 => return format!("{double:?}"),
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let exponent_bits = width - 1 - fraction_bits;
    let sign = if bits >> (width - 1) & 1 == 0 { "" } else { "-" };
    let mut fraction = bits << (64 - fraction_bits);
    let biased = (bits >> fraction_bits & ((1 << exponent_bits) - 1)) as i32;
    let mut exponent = biased + 1 - (1 << (exponent_bits - 1));
    if biased == 0 {
        if fraction == 0 {
            return format!("{sign}0x0p+0");
        }
        exponent -= fraction.leading_zeros() as i32;
        fraction <<= fraction.leading_zeros() + 1;
    }
    let digits = format!(".{fraction:016x}");
    format!("{sign}0x1{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_that_decimal_cannot_hold_are_hexadecimal() {
        let cases = [
            (32, 0x3fc0_0000, "1.5"),
            (32, 0xff80_0000, "-0x1p+128"),
            (32, 0x7fc0_0001, "0x1.800002p+128"),
            (32, 3, "0x1.8p-148"),
            (16, 0x3e00, "0x1.8p+0"),
            (16, 0x8000, "-0x0p+0"),
            (64, 1, "0x1p-1074"),
        ];
        for (width, bits, text) in cases {
            assert_eq!(super::float(width, bits), text);
        }
    }
}
