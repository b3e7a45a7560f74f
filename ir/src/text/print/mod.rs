//! Writes IR text that a chosen LLVM reads.
//!
//! Requires: what that LLVM lacks is already rewritten, unless it is only a matter of spelling.
//! Ensures: the text depends neither on the order of interned ids nor on the thread count.

mod attributes;
mod constants;
mod globals;
mod instructions;
mod labels;
mod metadata;
mod numbering;
mod types;

use std::ops::Range;

use hashbrown::HashMap;

use self::labels::Labels;
use self::numbering::Numbering;
use super::is_name_byte;
use crate::{
    Body, ConstId, Error, GlobalId, LlvmVersion, Module, NodeId, Result, TypeId, parallel,
};

/// About how many lines make one job, and so one chunk of the output.
const JOB_LINES: usize = 2048;

/// A run of the output that one thread writes.
enum Part<'m> {
    Header,
    Variables(&'m [GlobalId]),
    Functions(&'m [GlobalId]),
    GroupsAndNamedMetadata,
    Nodes(&'m [NodeId]),
}

/// The module's text, as chunks to be written in order.
pub fn print(module: &Module, version: LlvmVersion) -> Result<Vec<Vec<u8>>> {
    let mut chunks = Vec::new();
    let keep = |mut chunk: Vec<u8>| {
        chunk.shrink_to_fit();
        chunks.push(chunk);
        Ok(())
    };
    stream(module, version, keep).map(|()| chunks)
}

/// As [`print`], but gives `take` each chunk while later ones are being made.
pub fn stream<E: From<Error> + Send>(
    module: &Module,
    version: LlvmVersion,
    take: impl FnMut(Vec<u8>) -> Result<(), E> + Send,
) -> Result<(), E> {
    let (mut variables, functions): (Vec<_>, Vec<_>) =
        module.globals().into_iter().partition(|&id| module.global(id).as_function().is_none());
    variables.sort_by_key(|&id| match module.global(id).kind {
        crate::GlobalKind::Alias(_) => 1,
        crate::GlobalKind::IFunc(_) => 2,
        _ => 0,
    });
    let mut filled = 0;
    let runs: Vec<_> = (functions.split_inclusive(|&id| {
        filled = line_count(module, &[id]) + if filled >= JOB_LINES { 0 } else { filled };
        filled >= JOB_LINES
    }))
    .collect();
    let work = line_count(module, &functions) + variables.len() + module.node_count();
    let numbering = Numbering::new(module, &variables, &runs, work);
    let mut parts = vec![Part::Header];
    parts.extend(variables.chunks(JOB_LINES / 8).map(Part::Variables));
    parts.extend(runs.iter().copied().map(Part::Functions));
    parts.push(Part::GroupsAndNamedMetadata);
    parts.extend(numbering.nodes.order.chunks(JOB_LINES).map(Part::Nodes));
    let write = |labels: &mut Labels, part| {
        let mut writer = Writer::new(module, &numbering, version.major(), labels);
        writer.part(&part)?;
        Ok(writer.error.map_or(Ok(writer.out), Err)?)
    };
    parallel::stream(work, parts, Labels::default, write, take)
}

fn line_count(module: &Module, functions: &[GlobalId]) -> usize {
    functions.iter().map(|&id| 2 + module.body(id).map_or(0, Body::inst_count)).sum()
}

/// A type as text spells it, for a message.
pub fn type_name(module: &Module, ty: TypeId) -> String {
    String::from_utf8_lossy(&snippet(module, |writer| _ = writer.ty(ty))).into()
}

/// An attribute as it is spelled after a function's parameters.
pub fn attribute_text(module: &Module, attribute: &crate::Attribute) -> Vec<u8> {
    snippet(module, |writer| writer.attribute(attribute, false)).trim_ascii_start().to_vec()
}

fn snippet(module: &Module, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let (numbering, mut labels) = (Numbering::default(), Labels::default());
    let mut writer = Writer::new(module, &numbering, LlvmVersion::NEWEST.major(), &mut labels);
    write(&mut writer);
    writer.out
}

struct Writer<'m> {
    module: &'m Module,
    numbering: &'m Numbering,
    version: u32,
    /// Those of the function that is being written.
    labels: &'m mut Labels,
    out: Vec<u8>,
    /// Where in `out` each constant was first written.
    spelled: HashMap<ConstId, Range<usize>>,
    /// The first thing that could not be written. Noting it here keeps the hot paths infallible.
    error: Option<Error>,
}

impl<'m> Writer<'m> {
    fn new(
        module: &'m Module,
        numbering: &'m Numbering,
        version: u32,
        labels: &'m mut Labels,
    ) -> Self {
        Self {
            module,
            numbering,
            version,
            labels,
            out: Vec::new(),
            spelled: HashMap::new(),
            error: None,
        }
    }

    fn part(&mut self, part: &Part<'_>) -> Result<()> {
        match *part {
            Part::Header => self.header(),
            Part::Variables(globals) | Part::Functions(globals) => {
                self.out.reserve(64 * line_count(self.module, globals));
                for &id in globals {
                    self.global(id);
                    if let Some(error) = self.error.take() {
                        return Err(self.module.blame_global(error, id));
                    }
                }
            }
            Part::GroupsAndNamedMetadata => {
                self.debug_declarations();
                self.attribute_groups();
                self.named_metadata();
            }
            Part::Nodes(nodes) => {
                self.out.reserve(80 * nodes.len());
                nodes.iter().for_each(|&node| self.node_definition(node));
            }
        }
        Ok(())
    }

    /// Notes an error unless the chosen LLVM is at least `since`.
    #[inline]
    fn require(&mut self, since: u32, what: &str) {
        if self.version < since {
            self.too_new(since, what);
        }
    }

    #[cold]
    fn too_new(&mut self, since: u32, what: &str) {
        let error = Error::unsupported(format!("LLVM {} has no `{what}`", self.version));
        self.error.get_or_insert(error.with_help(format!("write for LLVM {since} or later")));
    }

    #[cold]
    fn malformed(&mut self, message: &str) {
        self.error.get_or_insert_with(|| Error::malformed(message));
    }

    #[inline(always)]
    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    #[inline(always)]
    fn put_if(&mut self, wanted: bool, text: &str) -> &mut Self {
        if wanted { self.put(text) } else { self }
    }

    /// A keyword and a space, if there is one.
    fn keyword(&mut self, keyword: Option<&str>) {
        if let Some(keyword) = keyword {
            self.put(keyword).put(" ");
        }
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        // Copying so few bytes one by one beats a call of `memcpy`.
        self.out.extend(itoa::Buffer::new().format(number).bytes());
        self
    }

    /// The number of a value or a node. These are most of the text, so all digits are made at once.
    #[inline]
    fn serial(&mut self, number: u32) -> &mut Self {
        if number >= 100_000_000 {
            return self.number(number);
        }
        let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
        let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
        let pairs = hundreds | (fours - 100 * hundreds) << 16;
        let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
        let digits = tens | (pairs - 10 * tens) << 8;
        let zeros = (digits | 1 << 56).trailing_zeros() / 8;
        let end = self.out.len() + 8 - zeros as usize;
        self.put(((digits | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros)).to_le_bytes());
        self.out.truncate(end);
        self
    }

    fn hexadecimal(&mut self, bits: u128, digits: usize) -> &mut Self {
        let digit = |place: usize| b"0123456789ABCDEF"[(bits >> (4 * place)) as usize % 16];
        self.out.extend((0..digits).rev().map(digit));
        self
    }

    #[inline]
    fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        for (place, item) in items.into_iter().enumerate() {
            self.put_if(place > 0, separator);
            write(self, item);
        }
        self
    }

    /// Writes `\XX` for each byte that is not `plain`.
    fn escaped(&mut self, text: &[u8], plain: impl Fn(u8) -> bool) -> &mut Self {
        // A test with no early end is made for many bytes at a time.
        if text.iter().fold(true, |all, &byte| all & plain(byte)) {
            return self.put(text);
        }
        for run in text.split_inclusive(|&byte| !plain(byte)) {
            self.put(run);
            if let Some(odd) = self.out.pop_if(|last| !plain(*last)) {
                self.put("\\").hexadecimal(odd.into(), 2);
            }
        }
        self
    }

    fn string(&mut self, text: &[u8]) -> &mut Self {
        let plain = |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
        self.put("\"").escaped(text, plain).put("\"")
    }

    /// A name without its sigil, in quotes if it needs them.
    fn name(&mut self, name: &[u8]) -> &mut Self {
        let is_bare = name.first().is_some_and(|first| !first.is_ascii_digit())
            && name.iter().all(|&byte| is_name_byte(byte) && byte != b'$');
        if is_bare { self.put(name) } else { self.string(name) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_serial_number_has_its_decimal_digits() {
        let module = crate::Module::new();
        let edges = (0..10).flat_map(|power| [10_u32.pow(power) - 1, 10_u32.pow(power)]);
        let numbers = || edges.clone().chain((0..10_000).map(|it| it * 10_001));
        let text =
            super::snippet(&module, |out| numbers().for_each(|it| _ = out.serial(it).put(" ")));
        assert_eq!(text, numbers().map(|it| format!("{it} ")).collect::<String>().into_bytes());
    }
}
