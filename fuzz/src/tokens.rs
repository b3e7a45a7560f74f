//! Mutates IR or assembly by lines and tokens. A token gives way to another of its kind, often
//! everywhere at once, so that much of what comes out is still well typed.

use fastrand::Rng;

use crate::{other_number, rearrange};

/// Words that can stand for each other.
const KINDS: &[&str] = &[
    "i1 i2 i7 i8 i16 i24 i32 i33 i64 i65 i128 i256 half bfloat float double fp128 x86_fp80 ptr",
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    "fadd fsub fmul fdiv frem",
    "xchg nand max min umax umin fmax fmin uinc_wrap udec_wrap usub_sat",
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr bitcast",
    "eq ne ugt uge ult ule sgt sge slt sle oeq one ord uno ueq une olt",
    "unordered monotonic acquire release acq_rel seq_cst",
    "private internal external weak linkonce_odr common appending available_externally",
    "spir_kernel spir_func fastcc ptx_kernel amdgpu_kernel",
    "spir64 spir spirv64 spirv32 nvptx64 x86_64",
    "Function Private Workgroup CrossWorkgroup UniformConstant Generic Input Output StorageBuffer",
];

const ANY_VALUE: &[&str] = &["undef", "poison", "zeroinitializer", "null", "0", "1", "-1", "true"];

const COMPOSITES: &[&str] = &[
    "<1 x T>",
    "<2 x T>",
    "<3 x T>",
    "<5 x T>",
    "<32 x T>",
    "[0 x T]",
    "[3 x T]",
    "{ T, i8 }",
    "{}",
];

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'%' | b'@' | b'!' | b'#' | b'_' | b'.' | b'$')
}

fn tokens(text: &[u8]) -> Vec<&[u8]> {
    text.chunk_by(|&left, &right| is_in_word(left) && is_in_word(right)).collect()
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// Tokens with the same sigil, or the same start as in `DW_TAG_…` and `Op…`, are alike.
fn are_alike(left: &[u8], right: &[u8]) -> bool {
    let is_lower = |word: &[u8]| word[0].is_ascii_lowercase();
    left[0] == right[0]
        && left.get(1).map(u8::is_ascii_digit) == right.get(1).map(u8::is_ascii_digit)
        || is_lower(left) && is_lower(right)
}

fn substitute(token: &[u8], donor: &[&[u8]], rng: &mut Rng) -> Option<Vec<u8>> {
    let text = String::from_utf8_lossy(token);
    let kind = KINDS.iter().position(|kind| kind.split(' ').any(|word| word == text));
    Some(match (text.parse::<u64>(), kind, rng.u8(..8)) {
        (Ok(number), _, 1..) => other_number(number, rng).to_string().into(),
        (_, Some(0), 1..4) => rng.choice(COMPOSITES)?.replace('T', &text).into(),
        (_, Some(kind), 1..) => rng.choice(KINDS[kind].split(' ').collect::<Vec<_>>())?.into(),
        (_, _, 0) => rng.choice(ANY_VALUE)?.as_bytes().into(),
        _ => {
            let alike: Vec<_> = donor.iter().filter(|other| are_alike(token, other)).collect();
            rng.choice(alike)?.to_vec()
        }
    })
}

pub fn mutate(input: &[u8], donor: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let (mut parts, donor, choice) = (lines(input), lines(donor), rng.u8(..10));
    if choice < 2 {
        rearrange(&mut parts, &donor, rng)?;
        return Some(parts.concat());
    }
    let at = rng.choice(0..parts.len())?;
    let mut line = tokens(parts[at]);
    let offered = (0..12).map(|_| rng.choice(&donor).map(|line| tokens(line)));
    let offered = offered.collect::<Option<Vec<_>>>()?.concat();
    let words: Vec<_> = (0..line.len()).filter(|&at| is_in_word(line[at][0])).collect();
    let chosen = rng.choice(words)?;
    let (old, new) = (line[chosen], substitute(line[chosen], &offered, rng)?);
    match choice {
        2 => rearrange(&mut line, &offered, rng)?,
        3..6 => {
            let replaced = tokens(input).into_iter().map(|it| if it == old { &new } else { it });
            return Some(replaced.collect::<Vec<_>>().concat());
        }
        _ => line[chosen] = &new,
    }
    let line = line.concat();
    parts[at] = &line;
    Some(parts.concat())
}
