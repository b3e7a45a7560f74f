//! Mutates a SPIR-V binary by instructions and operands, keeping its word counts right.

use fastrand::Rng;

use crate::{change_operands, rearrange};

const HEADER_BYTES: usize = 20;

#[derive(Clone)]
struct Instruction {
    opcode: u16,
    operands: Vec<u64>,
}

fn split(bytes: &[u8]) -> Option<Vec<Instruction>> {
    let mut words =
        bytes.get(HEADER_BYTES..)?.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it));
    let mut instructions = Vec::new();
    while let Some(first) = words.next() {
        let count = (first as usize >> 16).checked_sub(1)?;
        let operands = words.by_ref().take(count).map(u64::from).collect();
        instructions.push(Instruction { opcode: first as u16, operands });
    }
    Some(instructions)
}

pub fn mutate(input: &[u8], donor: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let (mut instructions, donor) = (split(input)?, split(donor)?);
    let at = rng.choice(0..instructions.len())?;
    let chosen = &mut instructions[at];
    match rng.u8(..10) {
        0 | 1 => rearrange(&mut instructions, &donor, rng)?,
        2 => chosen.opcode = rng.choice(&donor)?.opcode,
        3 => chosen.opcode = chosen.opcode.wrapping_add_signed(rng.i16(-8..=8)),
        _ => {
            let alike: Vec<_> = donor.iter().filter(|it| it.opcode == chosen.opcode).collect();
            let source = rng.choice(alike).filter(|_| rng.bool()).or(rng.choice(&donor))?;
            change_operands(&mut chosen.operands, &source.operands, rng)?;
        }
    }
    let mut bytes = input[..HEADER_BYTES].to_vec();
    for Instruction { opcode, operands } in instructions {
        let first = (operands.len() as u64 + 1) << 16 | u64::from(opcode);
        bytes.extend([first].iter().chain(&operands).flat_map(|&word| (word as u32).to_le_bytes()));
    }
    Some(bytes)
}
